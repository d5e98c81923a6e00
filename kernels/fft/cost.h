// The model of a pass's time. Its unit is the time in which a compute unit issues one instruction
// for one work-item, and its constants were fitted on an H100.
#pragma once

#include <cstdint>
#include <set>

#include "kernels/fft/tiling.h"

namespace kiln::fft {

inline constexpr double kSlotsPerMemoryByte = 9.8;

// Infinite if the tiling needs more registers than a work-group has.
double EstimateCost(const TileSpace& space, const Tiling& tiling, const DeviceSpec& device);

// Arithmetic and exchange for one element in one stage: enough to shortlist radices.
double StageCost(int radix, int element_bytes);

// The contiguous bytes that neighbouring work-items cover in the first or last stage.
int64_t StageRun(const TileSpace& space, const Tiling& tiling, Side side);
// The same for the whole tile.
int64_t TileRun(const TileSpace& space, const Tiling& tiling, Side side);

// The registers that a work-item may have if a compute unit is to hold this many work-groups.
int RegistersEach(int groups, int threads);
// The values of Tiling::groups that are worth a try; none if one group has too few registers.
std::set<int> ResidentGroups(const TileSpace& space, const Tiling& tiling,
                             const DeviceSpec& device);

}  // namespace kiln::fft
