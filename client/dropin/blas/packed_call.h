// A call's operands, packed densely on their way to the daemon and back.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "client/host/lines.h"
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
    host::LinedArray array;
    // In the block.
    size_t offset = 0;
    int64_t element_bytes = 0;
    bool triangle = false;
    bool read = false;
    bool written = false;

    int64_t bytes() const { return array.dense_bytes(); }
  };

  // `piece` stands for the part's dense form from byte `begin` on.
  void Copy(const Part& part, int64_t begin, std::span<std::byte> piece, bool back) const;
  void CopyWhole(const Part& part, std::byte* dense, bool back) const;
  void RunThroughBuffers(const Client& client) const;

  Blas blas_;
  JobOptions options_;
  std::vector<Part> parts_;
  // Large operands cross in pieces, and need no block.
  bool streams_ = false;
  size_t block_bytes_ = 0;
};

}  // namespace kiln::dropin
