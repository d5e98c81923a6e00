// Recipes with which the tuner makes data for a problem and compares results, on the device.
#pragma once

#include <cstdint>

#include "kernels/core/device_spec.h"
#include "kernels/core/recipe.h"
#include "kernels/core/status.h"
#include "kiln/problem.h"

namespace kiln {

// Fills one operand: the `bytes` that hold a batch of recipe.slots[slot], counted from its origin.
// The values are pseudo-random and the same each time. A solve's triangle is well conditioned.
absl::StatusOr<Recipe> FillRecipe(const Problem& problem, const Recipe& recipe, int slot,
                                  Range bytes, const DeviceSpec& device);

inline constexpr int kDifferenceSums = 1 << 16;

// Operands: two results that fill `bytes`, and kDifferenceSums pairs of f32 that add up to the
// squared norms of their difference and of the second one. Where the second is not finite, both
// are passed over.
absl::StatusOr<Recipe> DifferenceRecipe(Type type, Range bytes, const DeviceSpec& device);

// The relative L2 distance up to which two right results may differ.
double SampleTolerance(const Problem& problem, const Recipe& recipe);

}  // namespace kiln
