// Small kernels that prove a device's capabilities before any plan relies on them.
#pragma once

#include <vector>

#include "kernels/core/device_spec.h"
#include "kernels/core/recipe.h"

namespace kiln::emit {

// One work-group runs `kernel(global uint* passed)` on a zeroed buffer of kSelfCheckBytes. The
// check passes if each work-item leaves 1 in passed[get_local_id(0)].
struct SelfCheck {
  Capability capability = Capability::kLargeLocal;
  Kernel kernel;
  int group_size = 1;
};
inline constexpr int kSelfCheckBytes = 65536;

// The checks that are worth trying on this device.
std::vector<SelfCheck> SelfChecksFor(const DeviceSpec& device);

}  // namespace kiln::emit
