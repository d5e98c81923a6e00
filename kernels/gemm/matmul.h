// The matrix product from which all of level 3 follows.
#pragma once

#include <vector>

#include "kernels/core/recipe_builder.h"

namespace kiln::gemm {

// c = epilogue(alpha * a * b + beta * c), with a m x k, b k x n and c m x n.
// - a or b may be symmetric, Hermitian or triangular, but not banded or packed.
// - With a triangular factor, beta is zero and there is no epilogue.
// - Of a structured c only the stored triangle is touched; a Hermitian diagonal becomes real.
// - c may be the very same view as a or b (TRMM), and may be of a wider type.
// - With a zero alpha or k, a and b are not read. With a zero beta, c is not read.
struct Matmul {
  Operand a;
  Operand b;
  Operand c;
  Coefficient alpha = Coefficient::Constant(1);
  Coefficient beta = Coefficient::Constant(0);
  std::vector<PointwiseStep> epilogue;
  Math math = Math::kFull;
};

absl::Status PlanMatmul(const Matmul& matmul, RecipeBuilder& recipe);

}  // namespace kiln::gemm
