// Runs a large job on ordinary host arrays without a whole copy of each in the daemon's memory.
#pragma once

#include "client/cpp/job.h"

namespace kiln::client {

enum class LargeJob : uint8_t {
  kDone,
  // It is not such a job, or the device has no room for it. Its inputs are unchanged.
  kDeclined,
  // The daemon went away. Its inputs are unchanged.
  kLost,
};

// The arrays pass in chunks, on several threads and connections, to and from temporary buffers.
LargeJob RunThroughBuffers(Core& core, const JobSpec& job);

}  // namespace kiln::client
