// Reads choices from a fuzzer's bytes. Past their end, every choice is the first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <span>
#include <string_view>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace kiln::fuzz {

class Input {
 public:
  Input(const uint8_t* data, size_t size) : rest_(data, size) {}

  bool empty() const { return rest_.empty(); }
  uint64_t Bytes(int count) {
    uint64_t value = 0;
    for (; count > 0 && !empty(); --count, rest_ = rest_.subspan(1)) value = value << 8 | rest_[0];
    return value;
  }
  int Below(int count) { return static_cast<int>(Bytes(1) % count); }
  bool OneIn(int count) { return Below(count) == count - 1; }
  template <typename Enum>
  Enum UpTo(Enum last) {
    return static_cast<Enum>(Below(static_cast<int>(last) + 1));
  }
  template <typename T>
  T OneOf(std::initializer_list<T> values) {
    return values.begin()[Below(static_cast<int>(values.size()))];
  }
  // Mostly small and positive; also next to a power of two, negative, or anything at all.
  int64_t Integer() {
    const int kind = Below(16);
    if (kind < 11) return 1 + Below(24);
    if (kind == 11) return static_cast<int64_t>(Bytes(2));
    if (kind == 12) return -Below(8);
    if (kind == 15) return static_cast<int64_t>(Bytes(8));
    const uint64_t power = uint64_t{1} << Below(64);
    return static_cast<int64_t>((kind == 13 ? power : -power) + Below(3) - 1);
  }

 private:
  std::span<const uint8_t> rest_;
};

inline void Require(bool holds, std::string_view what) {
  if (holds) return;
  std::fprintf(stderr, "broken: %.*s\n", static_cast<int>(what.size()), what.data());
  std::abort();
}

// Counts inputs of one kind, and prints their number at exit.
struct Count {
  ~Count() { std::fprintf(stderr, "%s: %ld\n", name, value); }
  const char* name;
  int64_t value = 0;
};

}  // namespace kiln::fuzz
