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
constexpr int64_t kBytesPerThread = int64_t{2} << 20;
constexpr int64_t kMaxThreads = 12;
constexpr int64_t kCopiedPieceBytes = int64_t{256} << 10;
// Each of these is a request to the daemon.
constexpr int64_t kStreamedPieceBytes = int64_t{4} << 20;
constexpr int64_t kStreamingBytes = kMaxThreads * kStreamedPieceBytes;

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
        .element_bytes = SizeOf(array.form == Form::kResult ? blas_.result_type.value_or(blas_.type)
                                                            : blas_.type),
        .triangle = array.form == Form::kTriangle,
        .read = !empty && array.use != Use::kWrite && !weightless,
        .written = !empty && array.use != Use::kRead};
    if (part.read || part.written) part.lines = LinesOf(array, blas_.order);
    parts_.push_back(part);
  }
  streams_ = moved_bytes() > 2 * kStreamingBytes;
  block_bytes_ = streams_ ? kStreamingBytes : 0;
  for (Part& part : parts_) {
    if (streams_ && !(part.read && part.written)) continue;
    part.offset = block_bytes_;
    block_bytes_ += (part.bytes() + kAlignment - 1) / kAlignment * kAlignment;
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

void PackedCall::Copy(const Piece& piece, bool back) const {
  const Part& part = parts_[piece.part];
  const bool ends_at_diagonal =
      (blas_.uplo == Triangle::kLower) == (blas_.order == Order::kRowMajor);
  const int64_t size = part.element_bytes;
  const int64_t length = part.lines.length;
  const int64_t begin = piece.begin / size;
  const int64_t end = begin + std::ssize(piece.bytes) / size;
  for (int64_t line = begin / length; line * length < end; ++line) {
    const int64_t start = line * length;
    const int64_t first = std::max(part.triangle && !ends_at_diagonal ? line : 0, begin - start);
    const int64_t last =
        std::min(part.triangle && ends_at_diagonal ? line + 1 : length, end - start);
    if (first >= last) continue;
    std::byte* own = part.array + (line * part.lines.pitch + first) * size;
    std::byte* dense = piece.bytes.data() + (start + first - begin) * size;
    std::memcpy(back ? own : dense, back ? dense : own, (last - first) * size);
  }
}

void PackedCall::ForEachPiece(Filter wanted, std::span<std::byte> block,
                              const std::function<void(const Piece&)>& work) const {
  const int64_t step = streams_ ? kStreamedPieceBytes : kCopiedPieceBytes;
  std::vector<std::pair<size_t, int64_t>> starts;
  int64_t bytes = 0;
  for (size_t part = 0; part < parts_.size(); ++part) {
    if (!wanted(parts_[part])) continue;
    bytes += parts_[part].bytes();
    for (int64_t at = 0; at < parts_[part].bytes(); at += step) starts.emplace_back(part, at);
  }
  std::atomic<size_t> next = 0;
  const auto take_pieces = [&](int64_t thread) {
    for (size_t index = next++; index < starts.size(); index = next++) {
      const auto [number, begin] = starts[index];
      const Part& part = parts_[number];
      const size_t place = part.offset ? *part.offset + begin : thread * step;
      work({number, begin, block.subspan(place, std::min(step, part.bytes() - begin))});
    }
  };
  static const int64_t cores = std::thread::hardware_concurrency();
  const int64_t threads = std::min({bytes / kBytesPerThread, cores, kMaxThreads});
  std::vector<std::future<void>> helpers;
  // With the default policy, a thread that cannot start leaves its share to the others.
  for (int64_t thread = 1; thread < threads; ++thread) {
    helpers.push_back(std::async(take_pieces, thread));
  }
  take_pieces(0);
  for (std::future<void>& helper : helpers) helper.get();
}

// While some threads pack, the pieces of others cross the bus.
void PackedCall::RunThroughBuffers(const Client& client, std::span<std::byte> block) const {
  std::vector<ArrayRef> operands;
  operands.reserve(parts_.size());
  for (const Part& part : parts_) {
    operands.emplace_back(part.bytes() > 0 ? client.Allocate(part.bytes()) : Buffer());
  }
  ForEachPiece([](const Part& part) { return part.read; }, block,
               [&](const Piece& piece) {
                 Copy(piece, /*back=*/false);
                 operands[piece.part].buffer.Upload(piece.bytes, piece.begin);
               });
  client.Run(blas_, operands, options_);
  ForEachPiece([](const Part& part) { return part.written; }, block,
               [&](const Piece& piece) {
                 operands[piece.part].buffer.Download(piece.bytes, piece.begin);
                 if (!parts_[piece.part].offset) Copy(piece, /*back=*/true);
               });
}

void PackedCall::Run(const Client& client, std::span<std::byte> block) const {
  if (streams_) {
    RunThroughBuffers(client, block);
  } else {
    std::vector<ArrayRef> operands;
    operands.reserve(parts_.size());
    for (const Part& part : parts_)
      operands.emplace_back(block.subspan(*part.offset, part.bytes()));
    ForEachPiece([](const Part& part) { return part.read; }, block,
                 [&](const Piece& piece) { Copy(piece, /*back=*/false); });
    client.Run(blas_, operands, options_);
  }
  ForEachPiece([](const Part& part) { return part.written && part.offset; }, block,
               [&](const Piece& piece) { Copy(piece, /*back=*/true); });
}

}  // namespace kiln::dropin
