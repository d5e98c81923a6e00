// Copies between strided arrays and their dense forms.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

namespace kiln::host {

// Line i lies i pitches from each pointer.
void CopyLines(std::byte* to, int64_t to_pitch, const std::byte* from, int64_t from_pitch,
               int64_t count, int64_t length);

// An array in lines. Its dense form has them end to end.
struct LinedArray {
  static constexpr int64_t kCacheLine = 64;

  std::byte* start = nullptr;
  int64_t count = 0;
  int64_t length = 0;
  int64_t pitch = 0;

  int64_t dense_bytes() const { return count * length; }
  // From its first byte to its last.
  int64_t reach() const { return (count - 1) * pitch + length; }
  // What a copy moves through the cache, where a short line takes a whole line of that.
  int64_t cached_bytes() const {
    return count * std::max(length, std::min(std::abs(pitch), kCacheLine));
  }
  bool is_dense() const { return count == 1 || pitch == length; }

  // `piece` stands for the dense form from byte `begin` on.
  void Pack(int64_t begin, std::span<std::byte> piece) const;
  void Unpack(int64_t begin, std::span<const std::byte> piece) const;
};

// An array of any rank. Its dense form has its elements end to end.
class StridedArray {
 public:
  StridedArray(std::byte* start, int64_t element_bytes) : lines_{start, 1, element_bytes, 0} {}
  // The stride counts bytes.
  void AddSlowerAxis(int64_t extent, int64_t stride);

  std::byte* start() const { return lines_.start; }
  int64_t dense_bytes() const { return blocks_ * lines_.dense_bytes(); }

  // As LinedArray's.
  void Pack(int64_t begin, std::span<std::byte> piece) const;
  void Unpack(int64_t begin, std::span<const std::byte> piece) const;
  // For the whole dense form, on several threads if it is large.
  void PackAll(std::byte* dense) const;
  void UnpackAll(const std::byte* dense) const;

 private:
  struct Axis {
    int64_t extent;
    int64_t stride;
  };

  template <typename Byte, typename Copy>
  void ForEachBlock(int64_t begin, std::span<Byte> piece, Copy copy) const;

  // The first block, and the axes along which the others lie, fastest first.
  LinedArray lines_;
  std::vector<Axis> outer_;
  int64_t blocks_ = 1;
};

}  // namespace kiln::host
