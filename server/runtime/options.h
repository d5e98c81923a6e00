// The runtime's settings.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kernels/core/device_spec.h"

namespace kiln::runtime {

struct Options {
  // Each is "gpu", "cpu", "all", an index or part of a name. Empty: the GPUs, or the CPU on a
  // machine that has none.
  std::vector<std::string> devices;
  // Empty: nothing is kept on disk.
  std::filesystem::path cache_dir;
  int64_t disk_cache_bytes = int64_t{1} << 30;
  int64_t memory_cache_bytes = int64_t{512} << 20;

  // These narrow what a device offers. Tests use them to run a GPU's kernels on a CPU.
  std::optional<Family> family;
  std::optional<int64_t> local_bytes;
  std::optional<int64_t> device_bytes;
  std::set<Capability> disabled_capabilities;
  // Lets kernels work on mapped host memory if that passes its check, as on NVIDIA.
  bool try_shared_mailbox = false;
};

}  // namespace kiln::runtime
