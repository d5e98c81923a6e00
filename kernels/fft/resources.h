// What a tiling asks of a compute unit and of memory.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/fft/tiling.h"

namespace kiln::fft {

inline constexpr int kWarp = 32;
inline constexpr int64_t kSectorBytes = 32;
inline constexpr int64_t kLineBytes = 128;
// A work-item's loop is unrolled up to this many elements.
inline constexpr int64_t kMaxUnrolled = 40;
// A sweep keeps this many elements of each work-item in flight.
inline constexpr int64_t kMaxSweptAtOnce = 16;

// Contiguous stretches of memory, in bytes.
struct Runs {
  int64_t length = 0;
  // Each starts on a multiple of this, which is at most kLineBytes.
  int64_t alignment = 0;
  // From one run to the next, or 0 if there is only one.
  int64_t pitch = 0;
};

Runs TileRuns(const TileSpace& space, const Tiling& tiling, Side side);
// Those that neighbouring work-items cover with one access each.
Runs LaneRuns(const TileSpace& space, const Tiling& tiling, Side side);

// With fewer, a work-item's values spill to memory.
int RegistersNeeded(const TileSpace& space, const Tiling& tiling);
// What a work-item may have if a compute unit is to hold this many work-groups.
int RegistersEach(int groups, int threads);
// The local memory that a compute unit sets aside for one work-group.
int64_t LocalBytes(const TileSpace& space, const Tiling& tiling);

// The two values of Tiling::groups that are worth a try, the smaller first. They may be equal, and
// are 0 if one group has too few registers.
std::array<int, 2> ResidentGroups(const TileSpace& space, const Tiling& tiling,
                                  const DeviceSpec& device);

}  // namespace kiln::fft
