#include "server/schedule/station.h"

#include <algorithm>
#include <utility>

#include "server/schedule/compute_worker.h"
#include "server/schedule/job_operation.h"
#include "server/schedule/lane.h"

namespace kiln::schedule {
namespace {

// What a step is charged until its real time is known.
constexpr double kStepSeconds = 500e-6;

int Cores() { return static_cast<int>(std::thread::hardware_concurrency()); }

// Spinning saves a wake-up of tens of microseconds, but takes a core from the clients.
std::chrono::microseconds SpinTime(const runtime::Device& device, const EngineOptions& options) {
  const bool has_cores_to_spare = device.spec().family != Family::kCpu && Cores() >= 8;
  return options.spin.value_or(std::chrono::microseconds(has_cores_to_spare ? 200 : 0));
}

}  // namespace

absl::Status Worker::Complete(double estimated_seconds,
                              absl::FunctionRef<absl::Status()> issue) const {
  watch->Arm(estimated_seconds);
  absl::Status status = issue();
  status.Update(queue->Finish());
  watch->Disarm();
  return status;
}

Station::Station(runtime::Device& device, const EngineOptions& options)
    : device(device),
      options_(options),
      compute_(SpinTime(device, options)),
      transfers_(SpinTime(device, options)) {}

absl::StatusOr<std::unique_ptr<Station>> Station::Create(runtime::Device& device,
                                                         Watchdog& watchdog,
                                                         const EngineOptions& options) {
  std::unique_ptr<Station> station(new Station(device, options));
  Station& self = *station;
  const auto add_worker = [&]() -> absl::StatusOr<Worker*> {
    KILN_ASSIGN_OR_RETURN(auto queue, runtime::Queue::Create(device));
    return &self.workers_.emplace_back(
        Worker{std::move(queue), &watchdog.NewWatch(device.spec().name)});
  };

  KILN_ASSIGN_OR_RETURN(Worker* const computing, add_worker());
  self.threads_.emplace_back(
      [&self, computing] { RunComputeWorker(self, self.compute_, *computing); });
  for (int i = 0; i < std::clamp(Cores(), 2, 4); ++i) {
    KILN_ASSIGN_OR_RETURN(Worker* const worker, add_worker());
    self.threads_.emplace_back([&self, worker] { self.RunTransferWorker(*worker); });
  }
  KILN_ASSIGN_OR_RETURN(Worker* const launching, add_worker());
  KILN_ASSIGN_OR_RETURN(auto mailbox, launching->queue->OpenMailbox(Lane::kParcels * Parcel::kBytes,
                                                                    device.shares_mailboxes()));
  self.lane_ =
      std::make_unique<Lane>(self, *launching, std::move(mailbox), SpinTime(device, options));
  self.threads_.emplace_back([&self] { self.lane_->Run(); });
  return station;
}

Station::~Station() {
  compute_.Close();
  transfers_.Close();
  if (lane_) lane_->Close();
}

void Station::Compute(std::shared_ptr<ComputeTask> task) {
  const Share share = task->operation->timeline().share();
  compute_.Push(share, std::move(task), 0);
}

void Station::Transfer(std::shared_ptr<SteppedOperation> operation) {
  const Share share = operation->timeline().share();
  transfers_.Push(share, std::move(operation), kStepSeconds);
}

void Station::RunSmall(std::shared_ptr<JobOperation> job) { lane_->Add(std::move(job)); }

void Station::Record(Phase phase, Operation& operation, double seconds) const {
  if (phase != Phase::kQueue) {
    operation.timeline().tenant().device_seconds.fetch_add(seconds, std::memory_order_relaxed);
  }
  if (options_.on_timing) options_.on_timing(phase, seconds);
}

void Station::RunTransferWorker(Worker& worker) {
  while (const auto taken = transfers_.Pop()) {
    SteppedOperation& operation = **taken;
    const Share share = operation.timeline().share();
    const double started = operation.SecondsSinceSubmission();
    const int64_t step = operation.next_step++;
    absl::Status status = operation.Interruption();
    if (status.ok() && step + 1 < operation.steps) {
      ++operation.users;
      transfers_.Push(share, *taken, kStepSeconds, decltype(transfers_)::End::kFront);
    }
    if (step == 0) Record(Phase::kQueue, operation, started);
    if (status.ok()) status = operation.RunStep(step, worker);
    operation.Fail(std::move(status));
    const double seconds = operation.SecondsSinceSubmission() - started;
    transfers_.Charge(share, seconds - kStepSeconds);
    Record(Phase::kTransfer, operation, seconds);
    if (--operation.users == 0) operation.Finish();
  }
}

}  // namespace kiln::schedule
