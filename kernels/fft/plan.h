// The way into the transform planner.
#pragma once

#include "kernels/core/recipe_builder.h"
#include "kiln/fft.h"

namespace kiln::fft {

// Each validates its problem, declares the operands and adds the launches.
absl::Status PlanFft(const Fft& fft, RecipeBuilder& recipe);
absl::Status PlanConvolution(const Convolution& convolution, RecipeBuilder& recipe);
absl::Status PlanStft(const Stft& stft, RecipeBuilder& recipe);

// Whether a convolution or a short-time transform takes elements of this type.
absl::Status CheckSignalType(Type type);

}  // namespace kiln::fft
