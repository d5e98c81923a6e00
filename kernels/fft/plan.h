// The way into the transform planner.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/core/recipe_builder.h"
#include "kiln/fft.h"

namespace kiln::fft {

// Each validates its problem, declares the operands and adds the launches.
absl::Status PlanFft(const Fft& fft, RecipeBuilder& recipe);
absl::Status PlanConvolution(const Convolution& convolution, RecipeBuilder& recipe);
absl::Status PlanStft(const Stft& stft, RecipeBuilder& recipe);

struct TypedShape {
  Type type = Type::kC64;
  std::vector<int64_t> shape;
};

// Validates a pipeline's Fft step on `input`, and gives its result. The precision is the input's,
// and so is the shape if the step has none. A complex transform also takes a real input.
absl::StatusOr<TypedShape> ResultOfStep(const Fft& fft, const TypedShape& input,
                                        std::string_view field);

// An operand, and the steps that run on each element after it is loaded or before it is stored.
struct FusedOperand {
  Operand operand;
  std::vector<PointwiseStep> steps;
};

// Plans a step that ResultOfStep accepts, between two operands that do not overlap. The output has
// the shape of the result, and the type that its steps end with.
absl::Status PlanStep(const Fft& fft, const FusedOperand& input, const FusedOperand& output,
                      RecipeBuilder& recipe);

}  // namespace kiln::fft
