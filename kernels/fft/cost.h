// The model of a pass's time. Its unit is the time in which a copy moves one byte in and out, and
// its constants are fitted to timings of thousands of kernels on an H100.
#pragma once

#include "kernels/fft/tiling.h"

namespace kiln::fft {

// What one more kernel adds to a small job.
inline constexpr double kLaunchCost = 9e6;

// What a tiling asks of memory, whatever its threads and groups.
struct MemoryDemand {
  double item_bytes = 0;
  // The parts of the tile that come from memory and go there.
  double in_share = 1;
  double out_share = 1;
  // Relative to the time of a copy.
  double time = 0;
  // Lines of the first-level cache that the loads hold, relative to a copy's.
  double lines = 0;
  // A warp's loads do not start on cache lines.
  bool straddles = false;

  // No estimate is below this.
  double LeastCost() const { return item_bytes * time; }
};
MemoryDemand MemoryDemandOf(const TileSpace& space, const Tiling& tiling);

// For one item.
double EstimateCost(const TileSpace& space, const Tiling& tiling, const MemoryDemand& demand);

// Instructions for one element in one stage, with its exchange: enough to shortlist radices.
double StageCost(int radix, int element_bytes);

}  // namespace kiln::fft
