#include "client/dropin/blas/packed_call.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <future>
#include <thread>

namespace kiln::dropin {
namespace {

using Form = BlasArray::Form;
using Use = BlasArray::Use;

constexpr size_t kAlignment = 256;
// One thread copies about a sixth of what the memory can, and takes as long to start as to copy
// a few hundred KiB.
constexpr size_t kBytesPerThread = size_t{2} << 20;
constexpr unsigned kMaxThreads = 12;
constexpr size_t kPieceBytes = size_t{512} << 10;

Lines LinesOf(const BlasArray& array, Order order) {
  if (array.form == Form::kPacked) return {1, array.rows * (array.rows + 1) / 2, 0};
  if (array.form != Form::kVector && array.form != Form::kResult) return array.LinesIn(order);
  const int64_t step = std::abs(array.step.value_or(1));
  if (step == 1) return {1, array.rows, 0};
  return {step == 0 ? std::min<int64_t>(array.rows, 1) : array.rows, 1, step};
}

}  // namespace

PackedCall::PackedCall(const routines::Arguments& arguments) : blas_(arguments.blas) {
  blas_.n = std::max<int64_t>(blas_.n, 0);
  for (int i = 0; i < arguments.scalar_count; ++i) {
    options_.scalars.push_back(arguments.scalars.at(i).Value());
  }
  const BlasSignature signature = SignatureOf(blas_);
  const bool empty = IsEmpty(blas_, signature);
  for (const BlasArray& array : signature.arrays) {
    const bool weightless = array.weight && options_.scalars[*array.weight] == 0.0;
    Part part{
        .array = static_cast<std::byte*>(arguments.arrays.at(parts_.size())),
        .offset = block_bytes_,
        .element_bytes = SizeOf(array.form == Form::kResult ? blas_.result_type.value_or(blas_.type)
                                                            : blas_.type),
        .triangle = array.form == Form::kTriangle,
        .read = !empty && array.use != Use::kWrite && !weightless,
        .written = !empty && array.use != Use::kRead};
    if (part.read || part.written) part.lines = LinesOf(array, blas_.order);
    block_bytes_ += (part.bytes() + kAlignment - 1) / kAlignment * kAlignment;
    parts_.push_back(part);
  }
  blas_.lda = blas_.ldb = blas_.ldc = std::nullopt;
  blas_.incx = std::clamp<int64_t>(blas_.incx, -1, 1);
  blas_.incy = std::clamp<int64_t>(blas_.incy, -1, 1);
}

size_t PackedCall::moved_bytes() const {
  size_t bytes = 0;
  for (const Part& part : parts_) bytes += part.bytes() * (part.read && part.written ? 2 : 1);
  return bytes;
}

void PackedCall::CopyLines(const Part& part, std::byte* packed, int64_t begin, int64_t end,
                           bool back) const {
  const bool ends_at_diagonal =
      (blas_.uplo == Triangle::kLower) == (blas_.order == Order::kRowMajor);
  const int64_t size = part.element_bytes;
  for (int64_t line = begin; line < end; ++line) {
    const int64_t first = part.triangle && !ends_at_diagonal ? line : 0;
    const int64_t last = part.triangle && ends_at_diagonal ? line + 1 : part.lines.length;
    std::byte* own = part.array + (line * part.lines.pitch + first) * size;
    std::byte* dense = packed + (line * part.lines.length + first) * size;
    std::memcpy(back ? own : dense, back ? dense : own, (last - first) * size);
  }
}

void PackedCall::Copy(std::span<std::byte> block, bool back) const {
  struct Piece {
    const Part* part;
    int64_t begin;
    int64_t end;
  };
  std::vector<Piece> pieces;
  size_t bytes = 0;
  for (const Part& part : parts_) {
    if (!(back ? part.written : part.read) || part.bytes() == 0) continue;
    bytes += part.bytes();
    const auto lines = static_cast<int64_t>(kPieceBytes / (part.bytes() / part.lines.count) + 1);
    for (int64_t line = 0; line < part.lines.count; line += lines) {
      pieces.push_back({&part, line, std::min(line + lines, part.lines.count)});
    }
  }
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < pieces.size(); index = next++) {
      const auto& [part, begin, end] = pieces[index];
      CopyLines(*part, block.data() + part->offset, begin, end, back);
    }
  };
  static const unsigned most_threads = std::min(std::thread::hardware_concurrency(), kMaxThreads);
  const size_t threads = std::min<size_t>(bytes / kBytesPerThread, most_threads);
  std::vector<std::future<void>> helpers;
  helpers.reserve(threads);
  // With the default policy, a thread that cannot start leaves its share to the others.
  for (size_t helper = 1; helper < threads; ++helper) helpers.push_back(std::async(work));
  work();
}

void PackedCall::Run(const Client& client, std::span<std::byte> block) const {
  std::vector<ArrayRef> operands;
  operands.reserve(parts_.size());
  for (const Part& part : parts_) operands.emplace_back(block.subspan(part.offset, part.bytes()));
  Copy(block, /*back=*/false);
  client.Run(blas_, operands, options_);
  Copy(block, /*back=*/true);
}

}  // namespace kiln::dropin
