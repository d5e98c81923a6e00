// A call's operands, packed densely on their way to the daemon and back.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "client/routines/arguments.h"
#include "kernels/signature/signature.h"
#include "kiln/client.h"

namespace kiln::dropin {

// An array that the routine reads changes only once all results have arrived. Only the elements
// that the routine owns are touched: other threads may be working on the rest of the same matrix.
class PackedCall {
 public:
  // The arguments must be legal.
  explicit PackedCall(const routines::Arguments& arguments);

  const Blas& blas() const { return blas_; }
  const JobOptions& options() const { return options_; }
  // The memory that Run needs.
  size_t block_bytes() const { return block_bytes_; }
  // In and out together.
  size_t moved_bytes() const;

  void Run(const Client& client, std::span<std::byte> block) const;

 private:
  struct Part {
    std::byte* array = nullptr;
    // In the block, if it is there whole.
    std::optional<size_t> offset;
    int64_t element_bytes = 0;
    Lines lines;
    bool triangle = false;
    bool read = false;
    bool written = false;

    int64_t bytes() const { return lines.count * lines.length * element_bytes; }
  };
  // Bytes of a part's dense form, and where in the block they lie.
  struct Piece {
    size_t part;
    int64_t begin;
    std::span<std::byte> bytes;
  };
  using Filter = bool (*)(const Part&);

  void ForEachPiece(Filter wanted, std::span<std::byte> block,
                    const std::function<void(const Piece&)>& work) const;
  void Copy(const Piece& piece, bool back) const;
  void RunThroughBuffers(const Client& client, std::span<std::byte> block) const;

  Blas blas_;
  JobOptions options_;
  std::vector<Part> parts_;
  // Large operands pass through the start of the block in pieces.
  bool streams_ = false;
  size_t block_bytes_ = 0;
};

}  // namespace kiln::dropin
