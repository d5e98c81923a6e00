// Lowers BLAS calls, and elementwise steps, to kernels.
#pragma once

#include <span>

#include "kernels/core/recipe_builder.h"
#include "kiln/blas.h"

namespace kiln::blas {

// Validates the call, declares its operands and scalars, and adds its launches.
absl::Status PlanBlas(const Blas& blas, RecipeBuilder& recipe);

// output = steps(input), converted to the output's type. The layouts have one shape, of any rank.
void PlanPointwise(const Operand& input, std::span<const PointwiseStep> steps,
                   const Operand& output, RecipeBuilder& recipe);

}  // namespace kiln::blas
