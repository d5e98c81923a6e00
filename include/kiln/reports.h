// What a daemon says about itself and its plans.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "kiln/array.h"

namespace kiln {

struct DeviceInfo {
  std::string name;
  std::string vendor;
  std::string driver;
  // "cpu", "gpu" or "hopper".
  std::string family;
  int compute_units = 0;
  int max_work_group = 0;
  int64_t local_bytes = 0;
  int64_t global_bytes = 0;
  int64_t max_allocation_bytes = 0;
  bool has_f64 = false;
  std::vector<std::string> capabilities;
};

struct Usage {
  int64_t sessions = 0;
  int64_t buffer_bytes = 0;
  int64_t pinned_bytes = 0;
  int64_t queued_operations = 0;
  int64_t jobs_completed = 0;
  int64_t jobs_failed = 0;
  double device_seconds = 0;
};

struct DaemonStatus {
  std::string version;
  double uptime_seconds = 0;
  Usage total;
  // For an admin every tenant; for others only their own.
  std::map<std::string, Usage> tenants;
  // The caller.
  std::string tenant;
  bool admin = false;
  int64_t kernels_compiled = 0;
  int64_t memory_cache_hits = 0;
  int64_t disk_cache_hits = 0;
  int64_t memory_cache_bytes = 0;
  int64_t jobs_coalesced = 0;
  // Allocated on each device, pooled memory included.
  std::vector<int64_t> device_bytes;
};

// How a job would run.
struct Description {
  struct OperandUse {
    std::string name;
    Type type = Type::kF32;
    // Of one item, as the operand is last written, or else read.
    std::vector<int64_t> shape;
    // The bytes touched by the whole batch, from the start of the operand's memory.
    int64_t begin = 0;
    int64_t end = 0;
    // The job reads these bytes, or leaves some of them as they are.
    bool needs_contents = false;
    bool written = false;
  };
  struct Kernel {
    std::string name;
    std::string source;
  };
  struct Pass {
    // An index into `kernels`.
    int kernel = 0;
    int group_size = 0;
    int64_t groups = 0;
  };
  struct Choice {
    std::string key;
    std::vector<std::string> variants;
    int taken = 0;
  };

  std::string plan_id;
  int device = 0;
  std::vector<OperandUse> operands;
  int64_t scratch_bytes = 0;
  int64_t table_bytes = 0;
  std::vector<Kernel> kernels;
  std::vector<Pass> passes;
  std::vector<Choice> choices;
  double flops = 0;
};

struct TuningStep {
  std::string choice;
  std::string variant;
  double milliseconds = 0;
  // Why the variant was rejected, if it was.
  std::string fault;
  // Set on one last step for each choice.
  bool winner = false;
  int done = 0;
  int total = 0;
};

}  // namespace kiln
