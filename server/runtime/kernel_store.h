// Compiled binaries and tuning for all devices: what outlives the daemon.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "kernels/core/device_spec.h"
#include "kernels/core/recipe.h"
#include "server/cache/store.h"
#include "server/runtime/compiler.h"
#include "server/runtime/options.h"

namespace kiln::runtime {

struct Context;
struct Program;

// Thread-safe.
class KernelStore {
 public:
  // Points the drivers at their settings through the environment, so make it before any device.
  KernelStore(const Options& options, std::function<void(double seconds)> on_compile);

  // From disk, or else compiled and stored.
  absl::StatusOr<std::shared_ptr<Program>> Load(const Context& context, const DeviceSpec& device,
                                                const Kernel& kernel);
  Tuning LoadTuning(const DeviceSpec& device);
  // Fails if there is a cache folder and the variant could not be written to it.
  absl::Status SaveTuning(const DeviceSpec& device, const std::string& key,
                          const std::string& variant);
  void Clear(bool tuning);

  Compiler& compiler() { return compiler_; }
  int64_t compiled() const { return compiled_; }
  int64_t disk_hits() const { return disk_hits_; }

 private:
  const bool has_folder_;
  const std::function<void(double)> on_compile_;
  cache::Store binaries_;
  cache::Store tuning_;
  Compiler compiler_;
  std::atomic<int64_t> compiled_ = 0;
  std::atomic<int64_t> disk_hits_ = 0;
};

}  // namespace kiln::runtime
