// Stands in for libFuzzer, whose arguments it takes: -runs=N, or files that hold one input each.
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "tests/fuzz/input.h"

int main(int argc, char** argv) {
  std::mt19937_64 random(1);
  for (const std::string_view argument : std::span(argv + 1, argc - 1)) {
    if (!argument.starts_with("-runs=")) {
      std::ifstream file(argument.data(), std::ios::binary);
      kiln::fuzz::Require(file.good(), argument);
      const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
      LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
      continue;
    }
    for (int64_t runs = std::stoll(argument.substr(6).data()); runs > 0; --runs) {
      std::vector<uint8_t> bytes(random() % 256);
      // Zeros choose the ordinary, which lets an input get past the first checks.
      for (uint8_t& byte : bytes) byte = random() % 2 ? random() : 0;
      LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    }
  }
}
