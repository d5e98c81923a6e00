// What a tiling asks of a compute unit and of memory.
#pragma once

#include <array>
#include <cstdint>
#include <span>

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

// How work-items share the elements of a sweep. Each takes several along one axis, so that its
// loads are in flight together.
struct Sweep {
  // That axis, and how many work-items lie along it.
  size_t held = 0;
  int64_t width = 1;
};
// `extents` has at least one axis, the fastest first.
Sweep SweepOf(std::span<const int64_t> extents, int threads);

// With fewer, a work-item's values spill to memory.
int RegistersNeeded(const TileSpace& space, const Tiling& tiling);
// What a work-item may have if a compute unit is to hold this many work-groups.
int RegistersEach(int groups, int threads);
// Whether work-items exchange elements through local memory.
bool UsesTile(const TileSpace& space, const Tiling& tiling);
// The local memory that a compute unit sets aside for one work-group.
int64_t LocalBytes(const TileSpace& space, const Tiling& tiling);

// The two values of Tiling::groups that are worth a try, the smaller first. They may be equal, and
// are 0 if one group has too few registers.
std::array<int, 2> ResidentGroups(const TileSpace& space, const Tiling& tiling,
                                  const DeviceSpec& device);

}  // namespace kiln::fft
