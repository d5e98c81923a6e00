// Finds OpenCL devices and reads their limits.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/core/device_spec.h"
#include "server/runtime/opencl.h"

namespace kiln::runtime {

// Of all platforms, an NVIDIA driver without a vendor file included. The first call changes the
// environment for a moment, so it must come before other threads start.
const std::vector<cl::Device>& AllDevices();

// Positions in AllDevices. See Options::devices.
absl::StatusOr<std::vector<int>> SelectDevices(std::span<const std::string> selectors);

absl::StatusOr<Context> CreateContext(int position);

// What the queue's device reports, with no capabilities yet.
DeviceSpec ReportedSpec(const cl::CommandQueue& queue);

}  // namespace kiln::runtime
