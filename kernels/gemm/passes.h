// The elementwise passes before and after a product.
#pragma once

#include "kernels/gemm/product.h"

namespace kiln::gemm {

// A general matrix of `type` in scratch, with aligned rows, that has the values of `matrix`. A
// triangular one has its zeros only within kFarthestReach of the diagonal.
Operand PlanExpansion(const Operand& matrix, Type type, Workspace::Use use, Workspace& workspace);

// Stores the product's c, with the sum of `parts` dense m x n matrices in place of a * b. With no
// parts, `partial_sums` may be any memory.
void PlanSumOfParts(const Product& product, Memory partial_sums, int parts, RecipeBuilder& recipe);

// Follows a product with a triangular factor, and undoes what its zeros made of infinities and
// NaNs.
void PlanMending(Product product, RecipeBuilder& recipe);

}  // namespace kiln::gemm
