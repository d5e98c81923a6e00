// Small products with a symmetric, Hermitian or triangular factor, in one launch and with no copy.
#pragma once

#include "kernels/gemm/product.h"

namespace kiln::gemm {

// Here the factors keep their structure, and c may be the general one. Returns false, and plans
// nothing, where copying the factors for another kernel is faster.
bool PlanStructuredProduct(Product product, RecipeBuilder& recipe);

}  // namespace kiln::gemm
