// Transforms that follow each other in a pipeline, with the pointwise steps around them.
#pragma once

#include <span>
#include <vector>

#include "kernels/fft/resolved.h"

namespace kiln::fft {

struct FusedStep {
  Resolved fft;
  // These run on each result before it is stored.
  std::vector<PointwiseStep> after;
};

// `before` runs on each element of the input after it is loaded. The operands do not overlap, and
// the output has the shape and the type that the steps end with.
absl::Status PlanSteps(const Operand& input, std::vector<PointwiseStep> before,
                       std::span<const FusedStep> steps, const Operand& output,
                       RecipeBuilder& recipe);

// Scratch for each item's result between two steps. A batch for which it would be large runs in
// slices.
Operand AddIntermediate(Type type, Layout layout, RecipeBuilder& recipe);

}  // namespace kiln::fft
