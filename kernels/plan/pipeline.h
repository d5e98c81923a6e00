// Lowers a Pipeline to transforms and products, with its pointwise steps fused into them.
#pragma once

#include "kernels/core/recipe_builder.h"
#include "kiln/problem.h"

namespace kiln {

absl::Status PlanPipeline(const Pipeline& pipeline, RecipeBuilder& recipe);

}  // namespace kiln
