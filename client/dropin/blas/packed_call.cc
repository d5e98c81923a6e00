#include "client/dropin/blas/packed_call.h"

#include <algorithm>

#include "client/host/memory.h"
#include "client/host/threads.h"
#include "client/routines/storage.h"

namespace kiln::dropin {
namespace {

using Form = BlasArray::Form;
using Use = BlasArray::Use;

constexpr size_t kAlignment = 256;
// From here on, overlapping the packing with the transfers is worth the requests that it takes.
constexpr size_t kStreamingBytes = size_t{32} << 20;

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
        .element_bytes = SizeOf(array.form == Form::kResult ? blas_.result_type.value_or(blas_.type)
                                                            : blas_.type),
        .triangle = array.form == Form::kTriangle,
        .read = !empty && array.use != Use::kWrite && !weightless,
        .written = !empty && array.use != Use::kRead};
    const Lines lines = part.read || part.written ? StoredLines(array, blas_.order) : Lines{};
    part.array = {static_cast<std::byte*>(arguments.arrays.at(parts_.size())), lines.count,
                  lines.length * part.element_bytes, lines.pitch * part.element_bytes};
    part.offset = block_bytes_;
    block_bytes_ += (part.bytes() + kAlignment - 1) / kAlignment * kAlignment;
    parts_.push_back(part);
  }
  streams_ = block_bytes_ > kStreamingBytes;
  if (streams_) block_bytes_ = 0;
  blas_.lda = blas_.ldb = blas_.ldc = std::nullopt;
  blas_.incx = std::clamp<int64_t>(blas_.incx, -1, 1);
  blas_.incy = std::clamp<int64_t>(blas_.incy, -1, 1);
}

size_t PackedCall::moved_bytes() const {
  size_t bytes = 0;
  for (const Part& part : parts_) bytes += part.bytes() * (part.read && part.written ? 2 : 1);
  return bytes;
}

void PackedCall::Copy(const Part& part, int64_t begin, std::span<std::byte> piece,
                      bool back) const {
  const auto copy = [&](int64_t first, int64_t last) {
    const auto stretch = piece.subspan(first - begin, last - first);
    back ? part.array.Unpack(first, stretch) : part.array.Pack(first, stretch);
  };
  const int64_t end = begin + std::ssize(piece);
  if (!part.triangle) return copy(begin, end);
  const bool ends_at_diagonal =
      (blas_.uplo == Triangle::kLower) == (blas_.order == Order::kRowMajor);
  const int64_t length = part.array.length;
  for (int64_t line = begin / length; line * length < end; ++line) {
    const int64_t diagonal = line * (length + part.element_bytes);
    const int64_t first = std::max(ends_at_diagonal ? line * length : diagonal, begin);
    const int64_t last =
        std::min(ends_at_diagonal ? diagonal + part.element_bytes : (line + 1) * length, end);
    if (first < last) copy(first, last);
  }
}

void PackedCall::CopyWhole(const Part& part, std::byte* dense, bool back) const {
  if (part.bytes() == 0) return;
  host::Split(part.bytes(), part.array.cached_bytes(), [&](int64_t begin, int64_t end) {
    Copy(part, begin, {dense + begin, dense + end}, back);
  });
}

void PackedCall::RunThroughBuffers(const Client& client) const {
  std::vector<ArrayRef> operands;
  operands.reserve(parts_.size());
  for (const Part& part : parts_) {
    operands.emplace_back(part.bytes() > 0 ? client.Allocate(part.bytes()) : Buffer());
    if (!part.read || part.bytes() == 0) continue;
    operands.back().buffer.UploadPieces(
        part.bytes(), [&](int64_t begin, auto piece) { Copy(part, begin, piece, /*back=*/false); });
  }
  client.Run(blas_, operands, options_);
  std::vector<std::unique_ptr<std::byte[]>> held_back(parts_.size());
  for (size_t i = 0; i < parts_.size(); ++i) {
    const Part& part = parts_[i];
    if (!part.written || part.bytes() == 0) continue;
    if (part.read) {
      held_back[i] = host::MakeScratch<std::byte>(part.bytes());
      operands[i].buffer.Download(std::span(held_back[i].get(), part.bytes()));
    } else {
      operands[i].buffer.DownloadPieces(part.bytes(), [&](int64_t begin, auto piece) {
        Copy(part, begin, piece, /*back=*/true);
      });
    }
  }
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (held_back[i]) CopyWhole(parts_[i], held_back[i].get(), /*back=*/true);
  }
}

void PackedCall::Run(const Client& client, std::span<std::byte> block) const {
  if (streams_) return RunThroughBuffers(client);
  std::vector<ArrayRef> operands;
  operands.reserve(parts_.size());
  for (const Part& part : parts_) {
    operands.emplace_back(block.subspan(part.offset, part.bytes()));
    if (part.read) CopyWhole(part, block.data() + part.offset, /*back=*/false);
  }
  client.Run(blas_, operands, options_);
  for (const Part& part : parts_) {
    if (part.written) CopyWhole(part, block.data() + part.offset, /*back=*/true);
  }
}

}  // namespace kiln::dropin
