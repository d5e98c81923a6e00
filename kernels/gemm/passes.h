// The elementwise passes before and after a product.
#pragma once

#include "kernels/gemm/product.h"

namespace kiln::gemm {

// Scratch for a general matrix of `type`, with aligned lines, that can take the values of `matrix`.
Operand ReserveCopy(const Operand& matrix, Type type, Workspace::Use use, Workspace& workspace);

// Fills the factors that have an original, and returns the product without those. A triangular one
// gets its zeros only within kFarthestReach of the diagonal. With `flags`, the items that could be
// split are left out.
Product PlanCopies(Product product, RecipeBuilder& recipe,
                   const std::optional<SplitFlags>& flags = {});

// Stores the product's c, with the sum of `parts` dense m x n matrices in place of a * b. With no
// parts, `partial_sums` may be any memory.
void PlanSumOfParts(const Product& product, Memory partial_sums, int parts, RecipeBuilder& recipe);

// Follows a product with a triangular factor, and undoes what its zeros made of infinities and
// NaNs.
void PlanMending(Product product, const Workspace& workspace);

}  // namespace kiln::gemm
