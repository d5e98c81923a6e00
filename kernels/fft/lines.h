// Transforms that are not split into factors: direct, or as a convolution by Rader's or
// Bluestein's method.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/fft/planner.h"

namespace kiln::fft {

// `geometry` is that of a direct pass. Only a pass over one axis may have large prime factors.
// `kept` is how many results on that axis are wanted, if not all.
double LinesCost(Planner& planner, const PassGeometry& geometry, std::optional<int64_t> kept);
void AddLines(Planner& planner, Pass pass, std::optional<int64_t> kept);

}  // namespace kiln::fft
