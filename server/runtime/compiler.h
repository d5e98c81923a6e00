// Compiles in helper processes: a build in the daemon would stall launches, and could crash it.
#pragma once

#include <string>

#include "kernels/core/device_spec.h"
#include "kernels/core/recipe.h"
#include "kernels/core/status.h"
#include "server/runtime/elastic_pool.h"

namespace kiln::runtime {

// Thread-safe. Helpers start on demand and end when idle, as each holds a context on the device.
class Compiler {
 public:
  Compiler();

  // The driver's binary for the device at this position. It blocks.
  // Runs no more helpers than the device has memory for.
  void MakeRoomOn(const DeviceSpec& device);
  absl::StatusOr<std::string> Compile(int device_position, const Kernel& kernel);

 private:
  ElasticPool helpers_;
};

}  // namespace kiln::runtime
