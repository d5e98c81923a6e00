// Triangular solves with many right-hand sides.
#pragma once

#include "kernels/core/recipe_builder.h"

namespace kiln::gemm {

// b = alpha * inverse(a) * b, with a triangular m x m, neither banded nor packed, and b m x n.
// A solve from the right is this on the transposes. With a zero alpha, nothing is read.
struct Solve {
  Operand a;
  Operand b;
  Coefficient alpha = Coefficient::Constant(1);
};

absl::Status PlanSolve(const Solve& solve, RecipeBuilder& recipe);

}  // namespace kiln::gemm
