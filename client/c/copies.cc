// Copies between host and device memory, whole or in lines.
#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "client/c/memory.h"
#include "kernels/signature/signature.h"

namespace kiln::c {
namespace {

// Bounds the host memory that a copy needs for itself.
constexpr int64_t kPieceBytes = int64_t{16} << 20;

Location LocateRange(const void* pointer, size_t bytes, const char* parameter) {
  Require(pointer != nullptr, parameter, "must not be null");
  Location location = Locate(pointer);
  const int64_t room = location.buffer ? location.buffer.size_bytes() - location.byte : INT64_MAX;
  Require(room >= 0 && bytes <= static_cast<size_t>(room), parameter,
          "the copy passes the end of its allocation");
  return location;
}

// Lines whose lengths and pitches count bytes.
struct Strided {
  std::byte* start;
  Lines lines;

  int64_t bytes() const { return (lines.count - 1) * lines.pitch + lines.length; }
  bool dense() const { return lines.count == 1 || lines.pitch == lines.length; }
  // Whether sending the gaps too would cost more than packing the lines.
  bool sparse() const { return !dense() && lines.pitch > 2 * lines.length; }
  Strided Part(int64_t first, int64_t count) const {
    return {start + first * lines.pitch, {count, lines.length, lines.pitch}};
  }
};

bool InWords(const Strided& side) {
  const Location location = Locate(side.start);
  return (location.byte | side.lines.length | side.lines.pitch) % SizeOf(Type::kF32) == 0;
}

// Has a kernel move the lines. COPY keeps every bit of an f32.
void CopyOnDevice(const Strided& to, const Strided& from) {
  const auto words = [](int64_t bytes) { return bytes / SizeOf(Type::kF32); };
  const auto operand = [](const Strided& side) {
    return Locate(side.start).buffer ? OperandAt(side.start, Type::kF32, "pointer")
                                     : ArrayRef(std::span(side.start, side.bytes()));
  };
  Connection().Run(Blas{.routine = Routine::kCopy,
                        .n = words(to.lines.length),
                        .distances = {words(from.lines.pitch), words(to.lines.pitch)}},
                   {operand(from), operand(to)}, {.batch = to.lines.count});
}

void CopyLines(const Strided& to, const Strided& from) {
  const bool to_device = static_cast<bool>(LocateRange(to.start, to.bytes(), "to").buffer);
  const bool from_device = static_cast<bool>(LocateRange(from.start, from.bytes(), "from").buffer);
  const auto [count, length, pitch] = to.lines;
  if (to.dense() && from.dense()) return Copy(to.start, from.start, count * length);

  const Strided& on_host = to_device ? from : to;
  const bool in_words = InWords(to) && InWords(from);
  if (to_device != from_device && (in_words ? on_host.sparse() : !on_host.dense())) {
    const int64_t lines = std::min(count, kPieceBytes / length + 1);
    std::vector<std::byte> dense(lines * length);
    for (int64_t first = 0; first < count; first += lines) {
      const Strided packed{dense.data(), {std::min(lines, count - first), length, length}};
      CopyLines(packed, from.Part(first, packed.lines.count));
      CopyLines(to.Part(first, packed.lines.count), packed);
    }
  } else if (!to_device && !from_device) {
    for (int64_t line = 0; line < count; ++line) {
      std::memcpy(to.start + line * pitch, from.start + line * from.lines.pitch, length);
    }
  } else if (in_words) {
    CopyOnDevice(to, from);
  } else {
    for (int64_t line = 0; line < count; ++line) {
      Copy(to.start + line * pitch, from.start + line * from.lines.pitch, length);
    }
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
      return Strided{static_cast<std::byte*>(const_cast<void*>(start)),
                     {columns, rows * element_bytes, step * element_bytes}};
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
    const Strided to_line{static_cast<std::byte*>(to), {1, size, size}};
    const Strided from_line{static_cast<std::byte*>(const_cast<void*>(from)), to_line.lines};
    if (InWords(to_line) && InWords(from_line)) return CopyOnDevice(to_line, from_line);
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
