// Bounds on a problem, checked before anything is allocated for it.
#pragma once

#include <cstdint>

namespace kiln {

inline constexpr int kMaxRank = 32;
inline constexpr int kMaxSteps = 16;
inline constexpr int kMaxOperands = 24;
inline constexpr int kMaxScalars = 8;
inline constexpr int64_t kMaxListedOffsets = int64_t{1} << 20;
// Bounds every extent, stride, element count and footprint, so that planners can multiply one of
// them by an element size or a small factor without overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 44;

}  // namespace kiln
