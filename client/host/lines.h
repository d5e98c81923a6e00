// Copies of equally spaced lines of bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace kiln::host {

// Line i lies i pitches from each pointer.
void CopyLines(std::byte* to, int64_t to_pitch, const std::byte* from, int64_t from_pitch,
               int64_t count, int64_t length);

// An array in lines. Its dense form has them end to end.
struct LinedArray {
  std::byte* start = nullptr;
  int64_t count = 0;
  int64_t length = 0;
  int64_t pitch = 0;

  int64_t dense_bytes() const { return count * length; }
  // From its first byte to its last.
  int64_t reach() const { return (count - 1) * pitch + length; }
  bool is_dense() const { return count == 1 || pitch == length; }

  // `piece` stands for the dense form from byte `begin` on.
  void Pack(int64_t begin, std::span<std::byte> piece) const;
  void Unpack(int64_t begin, std::span<const std::byte> piece) const;
};

}  // namespace kiln::host
