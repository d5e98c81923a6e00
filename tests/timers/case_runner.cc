// The C++ client behind two C functions, for tests/bench_python/wide.py to time.
#include <cstddef>
#include <span>
#include <vector>

#include "client/cases/case.h"
#include "kiln/client.h"

namespace {

struct OpenCase {
  kiln::Case parsed;
  kiln::Client client{};
  std::vector<kiln::ArrayRef> operands;
};

}  // namespace

// A failure ends the process, with its message.
extern "C" OpenCase* Open(const char* text, int count, std::byte** arrays, const size_t* bytes) {
  auto* open = new OpenCase{kiln::ParseCase(text)};
  for (int i = 0; i < count; ++i) open->operands.emplace_back(std::span(arrays[i], bytes[i]));
  return open;
}

extern "C" void Run(const OpenCase* open) {
  open->client.Run(open->parsed.problem, open->operands, {.batch = open->parsed.batch});
}
