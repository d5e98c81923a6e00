// Runs a list of cases through the daemon and through its peers.
#pragma once

#include <string>
#include <vector>

#include "tests/bench/contest.h"
#include "tests/bench/suite.h"

namespace kiln::bench {

struct CompareOptions {
  // Empty: all that suit the device.
  std::vector<std::string> systems;
  // The default leaves out the OpenCL peers, which are slow to plan.
  bool vendor_only = false;
  int device = 0;
  int64_t input_bytes = 0;
  // So many are baked at once, and then timed.
  int wave = 16;
  Rounds rounds;
  bool tsv = false;
};

// Returns whether all our results were right.
bool Compare(const std::vector<Entry>& entries, const CompareOptions& options);

}  // namespace kiln::bench
