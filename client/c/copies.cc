// Copies between host and device memory, whole or in lines.
#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "client/c/memory.h"
#include "client/host/lines.h"

namespace kiln::c {
namespace {

using host::LinedArray;

// These bound the host and device memory that a copy needs for itself.
constexpr int64_t kPieceBytes = int64_t{16} << 20;
constexpr int64_t kDevicePieceBytes = int64_t{128} << 20;
// Up to this size one job is quicker than a transfer and a job.
constexpr int64_t kSmallBytes = int64_t{256} << 10;

Location LocateRange(const void* pointer, size_t bytes, const char* parameter) {
  Require(pointer != nullptr, parameter, "must not be null");
  Location location = Locate(pointer);
  const int64_t room = location.buffer ? location.buffer.size_bytes() - location.byte : INT64_MAX;
  Require(room >= 0 && bytes <= static_cast<size_t>(room), parameter,
          "the copy passes the end of its allocation");
  return location;
}

// Whether a kernel can address the lines.
bool InWords(const LinedArray& side) {
  return (Locate(side.start).byte | side.length | side.pitch) % SizeOf(Type::kF32) == 0;
}

ArrayRef WordsOf(const LinedArray& side) {
  return Locate(side.start).buffer ? OperandAt(side.start, Type::kF32, "pointer")
                                   : ArrayRef(std::span(side.start, side.reach()));
}

// Has a kernel move `lines` between these operands. COPY keeps every bit of an f32.
void CopyOnDevice(const LinedArray& lines, const ArrayRef& to, int64_t to_pitch,
                  const ArrayRef& from, int64_t from_pitch) {
  const auto words = [](int64_t bytes) { return bytes / SizeOf(Type::kF32); };
  Connection().Run(Blas{.routine = Routine::kCopy,
                        .n = words(lines.length),
                        .distances = {words(from_pitch), words(to_pitch)}},
                   {from, to}, {.batch = lines.count});
}

// Moves lines on the host to or from their dense form in a buffer.
void MovePacked(const LinedArray& on_host, const Location& dense, bool is_upload) {
  const int64_t bytes = on_host.dense_bytes();
  if (is_upload) {
    dense.buffer.UploadPieces(bytes, std::bind_front(&LinedArray::Pack, on_host), dense.byte);
  } else {
    dense.buffer.DownloadPieces(bytes, std::bind_front(&LinedArray::Unpack, on_host), dense.byte);
  }
}

// A buffer for some of the lines, unless the device or the tenant's quota is full.
Buffer RoomFor(const LinedArray& on_device) {
  const int64_t lines = std::min(on_device.count, kDevicePieceBytes / on_device.length + 1);
  try {
    return Connection().Allocate(lines * on_device.length, Locate(on_device.start).device);
  } catch (const Error& error) {
    if (error.code() != Code::kResourceExhausted) throw;
    return {};
  }
}

// The lines cross densely, a part at a time, and a kernel spreads or gathers them.
void MoveThroughBuffer(const LinedArray& on_host, const LinedArray& on_device, const Buffer& dense,
                       bool is_upload) {
  const int64_t length = on_host.length;
  const int64_t lines = dense.size_bytes() / length;
  for (int64_t first = 0; first < on_host.count; first += lines) {
    const auto part_of = [&](const LinedArray& side) {
      return LinedArray{side.start + first * side.pitch, std::min(lines, side.count - first),
                        length, side.pitch};
    };
    const LinedArray part = part_of(on_device);
    if (!is_upload) CopyOnDevice(part, dense, length, WordsOf(part), part.pitch);
    MovePacked(part_of(on_host), {dense}, is_upload);
    if (is_upload) CopyOnDevice(part, WordsOf(part), part.pitch, dense, length);
  }
}

void CopyLines(const LinedArray& to, const LinedArray& from) {
  const bool to_device = static_cast<bool>(LocateRange(to.start, to.reach(), "to").buffer);
  const bool from_device = static_cast<bool>(LocateRange(from.start, from.reach(), "from").buffer);
  if (to.is_dense() && from.is_dense()) return Copy(to.start, from.start, to.dense_bytes());
  if (!to_device && !from_device)
    return host::CopyLines(to.start, to.pitch, from.start, from.pitch, to.count, to.length);

  const LinedArray& on_host = to_device ? from : to;
  const LinedArray& on_device = to_device ? to : from;
  const bool crosses = to_device != from_device;
  if (crosses && on_device.is_dense())
    return MovePacked(on_host, Locate(on_device.start), to_device);
  if (InWords(to) && InWords(from) && (!crosses || on_host.dense_bytes() <= kSmallBytes))
    return CopyOnDevice(to, WordsOf(to), to.pitch, WordsOf(from), from.pitch);
  if (crosses && InWords(on_device)) {
    if (const Buffer dense = RoomFor(on_device))
      return MoveThroughBuffer(on_host, on_device, dense, to_device);
  }
  for (int64_t line = 0; line < to.count; ++line) {
    Copy(to.start + line * to.pitch, from.start + line * from.pitch, to.length);
  }
}

kilnStatus_t CopyMatrix(int rows, int columns, int64_t element_bytes, const void* from,
                        int from_step, void* to, int to_step) {
  return Guard([&] {
    Require(rows >= 0 && columns >= 0, "size", "must not be negative");
    Require(element_bytes > 0, "element_bytes", "must be positive");
    Require(std::min(from_step, to_step) >= std::max(rows, 1), "increment or leading dimension",
            "must be positive, and at least the rows of a matrix");
    if (rows == 0 || columns == 0) return;
    Require(std::max(from_step, to_step) * element_bytes <= INT64_MAX / columns, "size",
            "is too large");
    const auto side = [&](const void* start, int step) {
      return LinedArray{static_cast<std::byte*>(const_cast<void*>(start)), columns,
                        rows * element_bytes, step * element_bytes};
    };
    CopyLines(side(to, to_step), side(from, from_step));
  });
}

}  // namespace

void Copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  const Location target = LocateRange(to, bytes, "to");
  const Location source = LocateRange(from, bytes, "from");
  if (target.buffer && source.buffer) {
    const auto size = static_cast<int64_t>(bytes);
    const LinedArray to_line{static_cast<std::byte*>(to), 1, size, size};
    const LinedArray from_line{static_cast<std::byte*>(const_cast<void*>(from)), 1, size, size};
    if (InWords(to_line) && InWords(from_line))
      return CopyOnDevice(to_line, WordsOf(to_line), size, WordsOf(from_line), size);
    std::vector<std::byte> piece(std::min(size, kPieceBytes));
    for (int64_t done = 0; done < size; done += kPieceBytes) {
      piece.resize(std::min(size - done, kPieceBytes));
      source.buffer.Download(piece, source.byte + done);
      target.buffer.Upload(piece, target.byte + done);
    }
  } else if (target.buffer) {
    target.buffer.Upload(std::span(static_cast<const std::byte*>(from), bytes), target.byte);
  } else if (source.buffer) {
    source.buffer.Download(std::span(static_cast<std::byte*>(to), bytes), source.byte);
  } else {
    std::memmove(to, from, bytes);
  }
}

KILN_API kilnError_t kilnMemcpy(void* to, const void* from, size_t bytes, kilnMemcpyKind kind) {
  return Guard([&] {
    const int found = (Locate(from).buffer ? 2 : 0) + (Locate(to).buffer ? 1 : 0);
    Require(bytes == 0 || kind == kilnMemcpyDefault || kind == found, "kind",
            "does not match where the pointers point");
    Copy(to, from, bytes);
  });
}

KILN_API kilnError_t kilnMemset(void* pointer, int value, size_t bytes) {
  return Guard([&] {
    if (bytes == 0) return;
    const Location target = LocateRange(pointer, bytes, "pointer");
    if (!target.buffer) {
      std::memset(pointer, value, bytes);
      return;
    }
    // A kernel repeats one word between the ragged ends.
    std::array<std::byte, SizeOf(Type::kF32)> word{};
    word.fill(static_cast<std::byte>(value));
    auto* start = static_cast<std::byte*>(pointer);
    const size_t head = std::min(-static_cast<size_t>(target.byte) % word.size(), bytes);
    const size_t tail = (bytes - head) % word.size();
    Copy(start, word.data(), head);
    Copy(start + bytes - tail, word.data(), tail);
    const auto words = static_cast<int64_t>((bytes - head) / word.size());
    if (words == 0) return;
    Connection().Run(Blas{.routine = Routine::kCopy, .n = words, .incx = 0},
                     {word, OperandAt(start + head, Type::kF32, "pointer")});
  });
}

KILN_API kilnStatus_t kilnSetVector(int n, int element_bytes, const void* x, int incx, void* y,
                                    int incy) {
  return CopyMatrix(1, n, element_bytes, x, incx, y, incy);
}

KILN_API kilnStatus_t kilnGetVector(int n, int element_bytes, const void* x, int incx, void* y,
                                    int incy) {
  return CopyMatrix(1, n, element_bytes, x, incx, y, incy);
}

KILN_API kilnStatus_t kilnSetMatrix(int rows, int columns, int element_bytes, const void* a,
                                    int lda, void* b, int ldb) {
  return CopyMatrix(rows, columns, element_bytes, a, lda, b, ldb);
}

KILN_API kilnStatus_t kilnGetMatrix(int rows, int columns, int element_bytes, const void* a,
                                    int lda, void* b, int ldb) {
  return CopyMatrix(rows, columns, element_bytes, a, lda, b, ldb);
}

}  // namespace kiln::c
