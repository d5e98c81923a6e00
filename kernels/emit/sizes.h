// Powers of two, by which generators share out their work.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/core/device_spec.h"

namespace kiln::emit {

// The largest power of two up to `value`, kept within the bounds.
inline int PowerOfTwoWithin(int64_t value, int low, int high) {
  return static_cast<int>(
      std::bit_floor<uint64_t>(std::min<int64_t>(std::max<int64_t>(value, low), high)));
}

inline int Log2(int64_t power_of_two) { return std::countr_zero<uint64_t>(power_of_two); }

// 256 work-items, or the largest power of two that the device allows.
inline int GroupSize(const DeviceSpec& device) {
  return PowerOfTwoWithin(device.max_work_group, 1, 256);
}

}  // namespace kiln::emit
