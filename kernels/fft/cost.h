// The model of a pass's time. Its unit is the time in which a copy moves one byte in and out, and
// its constants are fitted to timings of thousands of kernels on an H100.
#pragma once

#include "kernels/fft/tiling.h"

namespace kiln::fft {

// What one more kernel adds to a small job.
inline constexpr double kLaunchCost = 9e6;

// For one item.
double EstimateCost(const TileSpace& space, const Tiling& tiling);

// Instructions for one element in one stage, with its exchange: enough to shortlist radices.
double StageCost(int radix, int element_bytes);

}  // namespace kiln::fft
