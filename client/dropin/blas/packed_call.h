// A call's operands, copied densely into one block of memory and back.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "client/routines/arguments.h"
#include "kernels/signature/signature.h"
#include "kiln/client.h"

namespace kiln::dropin {

// The program's arrays change only once the job has succeeded, and only in the elements that the
// routine owns: other threads may be working on the rest of the same matrix.
class PackedCall {
 public:
  // The arguments must be legal.
  explicit PackedCall(const routines::Arguments& arguments);

  const Blas& blas() const { return blas_; }
  const JobOptions& options() const { return options_; }
  size_t block_bytes() const { return block_bytes_; }
  // In and out together.
  size_t moved_bytes() const;

  void Run(const Client& client, std::span<std::byte> block) const;

 private:
  struct Part {
    std::byte* array = nullptr;
    size_t offset = 0;
    int64_t element_bytes = 0;
    Lines lines;
    bool triangle = false;
    bool read = false;
    bool written = false;

    size_t bytes() const { return lines.count * lines.length * element_bytes; }
  };

  void Copy(std::span<std::byte> block, bool back) const;
  void CopyLines(const Part& part, std::byte* packed, int64_t begin, int64_t end, bool back) const;

  Blas blas_;
  JobOptions options_;
  std::vector<Part> parts_;
  size_t block_bytes_ = 0;
};

}  // namespace kiln::dropin
