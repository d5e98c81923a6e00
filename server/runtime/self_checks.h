// Proves on the device what its driver does not promise.
#pragma once

#include <set>

#include "kernels/core/device_spec.h"
#include "kernels/core/status.h"
#include "server/runtime/options.h"

namespace kiln::runtime {

class Device;
class Queue;

struct Proven {
  std::set<Capability> capabilities;
  bool shared_mailbox = false;
};

// A check that does not build or gives wrong values leaves its capability out. Only a lost device
// is an error.
absl::StatusOr<Proven> RunSelfChecks(Device& device, Queue& queue, const Options& options);

}  // namespace kiln::runtime
