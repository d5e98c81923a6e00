// The way into the kernel generators.
#pragma once

#include "kernels/core/device_spec.h"
#include "kernels/core/recipe.h"
#include "kernels/core/status.h"
#include "kiln/problem.h"

namespace kiln {

// A pure function. Any problem is safe to pass: a bad one gets a status that names the field.
absl::StatusOr<Recipe> MakeRecipe(const Problem& problem, const JobClass& job,
                                  const DeviceSpec& device, const Tuning& tuning);

}  // namespace kiln
