// How well many processes share one device through the daemon.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kiln::bench {

struct SharingOptions {
  std::vector<std::string> rows;
  double seconds = 1;
  int64_t bulk_mib = 1024;
  bool without_cufft = false;
  std::vector<std::string> daemon_flags;
};

std::vector<std::string> SharingRows();
// Returns whether every job ran and was right.
bool RunSharing(const SharingOptions& options);

}  // namespace kiln::bench
