// One client's buffers, plan references and operations.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "server/schedule/job.h"

namespace kiln::schedule {

// Thread-safe. Operations on one buffer take effect in the order of these calls; those on host
// memory alone are ordered only by Ordering::after, and only through it does a failure spread.
// Destroying the session cancels what has not started, and frees its memory once the rest is done.
class Session {
 public:
  virtual ~Session() = default;

  // The buffer reads as zeros. Without a device: that of the session's other buffers, or else the
  // one with the most free memory.
  virtual absl::StatusOr<BufferId> Allocate(int64_t bytes, std::optional<int> device) = 0;
  virtual absl::Status Free(BufferId buffer) = 0;

  // These three never block. Past the tenant's queue limit they give RESOURCE_EXHAUSTED, so a
  // transport should stop reading while it has many in flight.
  virtual void Upload(BufferId to, int64_t offset_bytes, HostMemory from, Ordering ordering,
                      Done done) = 0;
  virtual void Download(BufferId from, int64_t offset_bytes, HostMemory to, Ordering ordering,
                        Done done) = 0;
  virtual void Submit(Job job, Ordering ordering, Done done) = 0;
  // Takes effect before the operation's next slice.
  virtual void Cancel(uint64_t id) = 0;

  // Validates a job without looking at its memory. With no operands it takes offsets of 0.
  // With `bake` it blocks until the kernels are compiled.
  virtual absl::StatusOr<JobDescription> Describe(const Job& job, bool bake) = 0;
  // Keeps the plan findable until it is released or the session ends. Calls nest.
  virtual absl::Status RetainPlan(std::shared_ptr<Plan> plan) = 0;
  virtual absl::Status ReleasePlan(const std::shared_ptr<Plan>& plan) = 0;

  // Makes transfers from and to this page-aligned memory fast for as long as the result lives,
  // which holds `memory.owner`. Use the result as the owner of HostMemory inside it.
  virtual absl::StatusOr<std::shared_ptr<const void>> Pin(HostMemory memory) = 0;

  // Times the variants of a job's choices on random data, and stores the winners. It blocks, and
  // stops if `report` returns false. The job's operands are ignored.
  virtual absl::Status Tune(const Job& job,
                            const std::function<bool(const TuningStep&)>& report) = 0;
};

}  // namespace kiln::schedule
