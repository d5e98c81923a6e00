// Host memory, for FFTW and OpenBLAS.
#pragma once

#include <cstring>
#include <map>

#include "tests/bench/system.h"

namespace kiln::bench {

class HostSystem : public System {
 public:
  void Allocate(int buffer, int64_t bytes) override {
    buffers_[buffer].assign(bytes / sizeof(Line) + 1, {});
  }
  void Write(int buffer, std::span<const std::byte> from) override {
    std::memcpy(at(buffer), from.data(), from.size());
  }
  void Repeat(int buffer, int64_t offset, int64_t bytes) override {
    std::memcpy(at(buffer) + offset, at(buffer), bytes);
  }
  void Read(int buffer, int64_t offset, std::span<std::byte> to) override {
    std::memcpy(to.data(), at(buffer) + offset, to.size());
  }
  void Finish() override {}

 protected:
  std::byte* at(int buffer) { return reinterpret_cast<std::byte*>(buffers_.at(buffer).data()); }

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  std::map<int, std::vector<Line>> buffers_;
};

}  // namespace kiln::bench
