// One device, the threads that feed it, and their queues of waiting work.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "server/runtime/device.h"
#include "server/schedule/fair_queue.h"
#include "server/schedule/operation.h"
#include "server/schedule/options.h"
#include "server/schedule/watchdog.h"

namespace kiln::schedule {

class JobOperation;
class Lane;

// Launches for the compute worker, on operands that are on the device.
struct ComputeTask {
  std::shared_ptr<Operation> operation;
  runtime::Run run;
  // Called on the worker's queue before the first launch.
  std::function<absl::Status(runtime::Queue&)> prepare;
  // Called once the device is done with the run. Any failure is the operation's by then.
  std::function<void()> finish;
  // The run is all of the operation, not one slice of it.
  bool whole = false;
};

// What a worker thread has to itself.
struct Worker {
  std::unique_ptr<runtime::Queue> queue;
  Watchdog::Watch* watch = nullptr;

  // Issues commands and waits for the queue, whether or not that failed. Gives the first failure.
  absl::Status Complete(double estimated_seconds, absl::FunctionRef<absl::Status()> issue) const;
};

// An operation that moves data, cut into steps that transfer workers run side by side.
class SteppedOperation : public Operation {
 public:
  using Operation::Operation;
  virtual absl::Status RunStep(int64_t step, Worker& worker) = 0;

  // Set before it is queued.
  int64_t steps = 1;
  // Only the worker that has taken it from the queue touches this.
  int64_t next_step = 0;
  // Its place in the queue, and each running step.
  std::atomic<int> users = 1;
};

// Thread-safe. Three kinds of worker keep the device busy:
// - one compute worker issues launches on device buffers back to back, a turn at a time;
// - transfer workers move data, and run jobs on host memory a slice each, so that upload, compute
//   and download overlap;
// - the lane runs small jobs on host memory, those of one executable in one launch.
class Station {
 public:
  static absl::StatusOr<std::unique_ptr<Station>> Create(runtime::Device& device,
                                                         Watchdog& watchdog,
                                                         const EngineOptions& options);
  // The queues must be empty.
  ~Station();

  void Compute(std::shared_ptr<ComputeTask> task);
  void Transfer(std::shared_ptr<SteppedOperation> operation);
  void RunSmall(std::shared_ptr<JobOperation> job);

  // Reports the time, and for device time adds it to the tenant's.
  void Record(Phase phase, Operation& operation, double seconds) const;

  runtime::Device& device;
  // Operations between their submission and their end.
  alignas(64) std::atomic<int64_t> load = 0;
  alignas(64) std::atomic<int64_t> jobs_coalesced = 0;
  // Slices of jobs on host memory that hold device memory, which others may wait for.
  std::atomic<int> staged_slices = 0;
  std::mutex staging_mutex;

 private:
  Station(runtime::Device& device, const EngineOptions& options);
  void RunTransferWorker(Worker& worker);

  alignas(64) const EngineOptions& options_;
  FairQueue<std::shared_ptr<ComputeTask>> compute_;
  FairQueue<std::shared_ptr<SteppedOperation>> transfers_;
  std::deque<Worker> workers_;
  std::unique_ptr<Lane> lane_;
  std::vector<std::jthread> threads_;
};

}  // namespace kiln::schedule
