#include "client/host/lines.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "client/host/threads.h"

namespace kiln::host {
namespace {

template <int64_t kBytes>
constexpr std::integral_constant<int64_t, kBytes> kFixed;

// Calls `copy` with a place in the array, one in the piece, a count of lines and their length.
template <typename Copy>
void ForEachStretch(const LinedArray& array, int64_t begin, int64_t bytes, const Copy& copy) {
  for (int64_t done = 0; done < bytes;) {
    const int64_t line = (begin + done) / array.length;
    const int64_t skipped = (begin + done) % array.length;
    const int64_t length = std::min(array.length - skipped, bytes - done);
    const int64_t count = length == array.length ? (bytes - done) / length : 1;
    copy(array.start + line * array.pitch + skipped, done, count, length);
    done += count * length;
  }
}

}  // namespace

void CopyLines(std::byte* to, int64_t to_pitch, const std::byte* from, int64_t from_pitch,
               int64_t count, int64_t length) {
  const auto copy = [=](auto bytes) {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * to_pitch, from + i * from_pitch, bytes);
    }
  };
  // A line of one element would otherwise cost a call.
  switch (length) {
    case 2:
      return copy(kFixed<2>);
    case 4:
      return copy(kFixed<4>);
    case 8:
      return copy(kFixed<8>);
    case 16:
      return copy(kFixed<16>);
    default:
      return copy(length);
  }
}

void LinedArray::Pack(int64_t begin, std::span<std::byte> piece) const {
  ForEachStretch(*this, begin, std::ssize(piece),
                 [&](const std::byte* own, int64_t at, int64_t lines, int64_t bytes) {
                   CopyLines(&piece[at], bytes, own, pitch, lines, bytes);
                 });
}

void LinedArray::Unpack(int64_t begin, std::span<const std::byte> piece) const {
  ForEachStretch(*this, begin, std::ssize(piece),
                 [&](std::byte* own, int64_t at, int64_t lines, int64_t bytes) {
                   CopyLines(own, pitch, &piece[at], bytes, lines, bytes);
                 });
}

void StridedArray::AddSlowerAxis(int64_t extent, int64_t stride) {
  if (extent == 1) return;
  if (outer_.empty() && lines_.count == 1) {
    lines_ = stride == lines_.length ? LinedArray{lines_.start, 1, extent * stride, 0}
                                     : LinedArray{lines_.start, extent, lines_.length, stride};
  } else if (outer_.empty() && stride == lines_.count * lines_.pitch) {
    lines_.count *= extent;
  } else {
    outer_.push_back({extent, stride});
    blocks_ *= extent;
  }
}

template <typename Byte, typename Copy>
void StridedArray::ForEachBlock(int64_t begin, std::span<Byte> piece, Copy copy) const {
  const int64_t block_bytes = lines_.dense_bytes();
  for (int64_t block = begin / block_bytes, skipped = begin % block_bytes; !piece.empty();
       ++block, skipped = 0) {
    LinedArray lines = lines_;
    for (int64_t rest = block; const Axis& axis : outer_) {
      lines.start += rest % axis.extent * axis.stride;
      rest /= axis.extent;
    }
    const size_t bytes = std::min<size_t>(block_bytes - skipped, piece.size());
    (lines.*copy)(skipped, piece.first(bytes));
    piece = piece.subspan(bytes);
  }
}

void StridedArray::Pack(int64_t begin, std::span<std::byte> piece) const {
  ForEachBlock(begin, piece, &LinedArray::Pack);
}

void StridedArray::Unpack(int64_t begin, std::span<const std::byte> piece) const {
  ForEachBlock(begin, piece, &LinedArray::Unpack);
}

void StridedArray::PackAll(std::byte* dense) const {
  Split(dense_bytes(), blocks_ * lines_.cached_bytes(), [&](int64_t begin, int64_t end) {
    Pack(begin, {dense + begin, dense + end});
  });
}

void StridedArray::UnpackAll(const std::byte* dense) const {
  Split(dense_bytes(), blocks_ * lines_.cached_bytes(), [&](int64_t begin, int64_t end) {
    Unpack(begin, {dense + begin, dense + end});
  });
}

}  // namespace kiln::host
