// The command gemm, with the shapes of numpy.matmul.
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "client/cli/array_file.h"
#include "client/cli/file_job.h"

namespace kiln::cli {
namespace {

// As numpy.result_type, but two arrays of integers give f64.
Type ProductType(const InputArray& a, const InputArray& b) {
  if (a.type() == b.type()) return a.type();
  const auto least_type = [](const InputArray& array) {
    return array.view().item_bytes <= 2 ? Type::kF32 : array.type();
  };
  return CommonType(least_type(a), least_type(b));
}

// The axes before the last two, padded in front to `rank`.
Shape StackShape(const InputArray& array, int rank) {
  Shape shape(array.shape().begin(), array.shape().end() - std::min(array.rank(), 2));
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

// Where each matrix of a stack starts, once the stack is stretched to `batch_shape`.
std::vector<int64_t> BroadcastOffsets(const Shape& stack, const Shape& batch_shape,
                                      int64_t matrix_size) {
  std::vector<int64_t> offsets = {0};
  for (size_t axis = 0; axis < stack.size(); ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < batch_shape[axis]; ++i) {
        longer.push_back(offset * stack[axis] + (stack[axis] == 1 ? 0 : i * matrix_size));
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

}  // namespace

void MultiplyFiles(const Client& client, const FileOptions& files, Math math) {
  InputArray a(files.input);
  InputArray b(files.other);
  const auto mismatch = [&] {
    return std::invalid_argument(fmt::format("cannot multiply {} of shape ({}) by {} of shape ({})",
                                             a.path(), fmt::join(a.shape(), ", "), b.path(),
                                             fmt::join(b.shape(), ", ")));
  };
  if (a.rank() == 0 || b.rank() == 0) throw mismatch();
  Blas gemm{.type = ProductType(a, b),
            .order = Order::kRowMajor,
            .m = a.rank() == 1 ? 1 : a.shape()[a.rank() - 2],
            .n = b.rank() == 1 ? 1 : b.shape().back(),
            .k = a.shape().back(),
            .math = math};
  if (gemm.k != b.shape()[std::max(b.rank() - 2, 0)]) throw mismatch();

  FileJob job{.item_shape = Shape()};
  if (a.rank() > 1) job.item_shape->push_back(gemm.m);
  if (b.rank() > 1) job.item_shape->push_back(gemm.n);
  const int stack_rank = std::max({a.rank(), b.rank(), 2}) - 2;
  const Shape a_stack = StackShape(a, stack_rank);
  const Shape b_stack = StackShape(b, stack_rank);
  for (int axis = 0; axis < stack_rank; ++axis) {
    if (a_stack[axis] != b_stack[axis] && a_stack[axis] != 1 && b_stack[axis] != 1)
      throw mismatch();
    job.batch_shape.push_back(a_stack[axis] == 1 ? b_stack[axis] : a_stack[axis]);
  }

  const auto add_operand = [&](InputArray& array, const Shape& stack, int64_t matrix_size) {
    ArrayRef& operand = job.inputs.emplace_back(array.As(gemm.type));
    const bool shared = CountOf(stack) == 1;
    gemm.distances.push_back(shared ? 0 : matrix_size);
    if (!shared && stack != job.batch_shape) {
      operand.offsets = BroadcastOffsets(stack, job.batch_shape, matrix_size);
    }
  };
  add_operand(a, a_stack, gemm.m * gemm.k);
  add_operand(b, b_stack, gemm.k * gemm.n);
  gemm.distances.push_back(CountOf(*job.item_shape));
  job.problem = gemm;
  RunToFile(client, files, std::move(job));
}

}  // namespace kiln::cli
