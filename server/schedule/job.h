// What a transport hands to the engine, and what it gets back.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "kernels/core/recipe.h"
#include "kiln/reports.h"

namespace kiln::schedule {

class Plan;

// Means something only in the session that allocated the buffer. Never 0.
struct BufferId {
  uint64_t value = 0;
};

// Memory of the daemon's process. Its client may rewrite it at any time.
struct HostMemory {
  std::span<std::byte> bytes;
  // Held until the operation ends.
  std::shared_ptr<const void> owner;
};

struct JobOperand {
  // Operands may name one buffer, or host ranges that overlap.
  std::variant<BufferId, HostMemory> memory;
  // In elements of the operand's type.
  int64_t offset = 0;
  // One for each batch item, added to `offset` in place of the problem's distance.
  std::vector<int64_t> offsets;
};

struct Job {
  std::shared_ptr<Plan> plan;
  std::vector<JobOperand> operands;
  int64_t batch = 1;
  std::vector<std::complex<double>> scalars;
  // Unset: the device of the job's buffers, or else the least busy one.
  std::optional<int> device;
};

// How an operation stands to the others of its session.
struct Ordering {
  // The client's name for it, for `after` and Cancel. 0: none.
  uint64_t id = 0;
  // Earlier operations that must succeed first.
  std::vector<uint64_t> after;
  std::optional<std::chrono::steady_clock::time_point> deadline;
};

// Called once, on any thread, possibly before the submitting call returns. It must not block.
using Done = std::function<void(absl::Status)>;

// What a job does with one operand.
struct OperandUse {
  std::string name;
  Type type = Type::kF32;
  // Of one item, as the operand is last written, or else read.
  std::vector<int64_t> shape;
  // From the start of the operand's memory.
  Range bytes;
  // The job reads these bytes, or leaves some of them as they are.
  bool needs_contents = false;
  bool written = false;
};

struct JobDescription {
  int device = 0;
  std::vector<OperandUse> operands;
  // Those of one slice of the batch.
  int64_t scratch_bytes = 0;
  // Launches, kernel sources and choices.
  std::shared_ptr<const Recipe> recipe;
};

}  // namespace kiln::schedule
