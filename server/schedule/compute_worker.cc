#include "server/schedule/compute_worker.h"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

namespace kiln::schedule {
namespace {

using Clock = std::chrono::steady_clock;
using Tasks = FairQueue<std::shared_ptr<ComputeTask>>;

// Enough to hide the time that issuing takes. More would delay other tenants' turns.
constexpr double kAheadSeconds = 500e-6;
// Shorter turns that follow each other share one marker.
constexpr double kBurstSeconds = 250e-6;

class ComputeWorker {
 public:
  ComputeWorker(Station& station, Tasks& tasks, Worker& worker)
      : station_(station),
        tasks_(tasks),
        worker_(worker),
        polls_(station.device.spec().family != Family::kCpu) {}

  void Run() {
    while (true) {
      if (IsIdle()) {
        worker_.queue->ReleaseScratch();
        auto task = tasks_.Pop();
        if (!task) return;
        IssueTurn(*task);
      }
      while (in_flight_.size() < 2 || seconds_in_flight_ < kAheadSeconds) {
        auto task = tasks_.TryPop();
        if (!task) break;
        IssueTurn(*task);
      }
      if (in_flight_.empty()) CloseBurst();
      if (std::exchange(unflushed_, false)) open_.status.Update(worker_.queue->Flush());
      // With more queued behind the oldest burst, the device cannot run dry during a wait.
      if (!polls_ || in_flight_.size() > 1 || in_flight_.front().end.Reached()) {
        RetireOldest();
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  struct Turn {
    std::shared_ptr<ComputeTask> task;
    double estimate = 0;
    bool last = true;
  };
  struct Burst {
    std::vector<Turn> turns;
    runtime::Marker end;
    double estimate = 0;
    Clock::time_point issued;
    absl::Status status;
  };

  bool IsIdle() const { return in_flight_.empty() && open_.turns.empty(); }

  absl::Status Advance(Turn& turn, runtime::Marker* end) {
    ComputeTask& task = *turn.task;
    KILN_RETURN_IF_ERROR(task.operation->Interruption());
    if (task.prepare) {
      station_.Record(Phase::kQueue, *task.operation, task.operation->SecondsSinceSubmission());
      KILN_RETURN_IF_ERROR(std::exchange(task.prepare, nullptr)(*worker_.queue));
    }
    KILN_ASSIGN_OR_RETURN(turn.estimate, worker_.queue->Advance(task.run, end));
    turn.last = task.run.issued();
    return absl::OkStatus();
  }

  // A task that has failed takes its place in line too, so that operations end in order and its
  // memory outlasts the launches before the one that failed.
  void IssueTurn(const std::shared_ptr<ComputeTask>& task) {
    const runtime::Run& run = task->run;
    const double expected =
        run.executable ? run.executable->pace.item_seconds * static_cast<double>(run.batch) : 0;
    const bool closes = !polls_ || IsIdle() || open_.estimate + expected >= kBurstSeconds;
    if (IsIdle()) worker_.watch->Arm(0);
    if (open_.turns.empty()) open_.issued = Clock::now();

    Turn turn{.task = task};
    Operation& operation = *task->operation;
    operation.Fail(Advance(turn, closes ? &open_.end : nullptr));
    const Share share = operation.timeline().share();
    tasks_.Charge(share, turn.estimate);
    if (!turn.last) tasks_.Push(share, task, 0, Tasks::End::kFront);
    if (turn.last && task->whole) operation.MarkIssued();
    seconds_in_flight_ += turn.estimate;
    open_.estimate += turn.estimate;
    open_.turns.push_back(std::move(turn));
    unflushed_ = true;
    if (closes) CloseBurst();
  }

  void CloseBurst() {
    if (open_.end.empty()) open_.status.Update(worker_.queue->Mark(open_.end));
    if (open_.end.empty()) open_.status.Update(worker_.queue->Finish());
    unflushed_ = false;
    in_flight_.push_back(std::exchange(open_, {}));
    if (in_flight_.size() == 1) worker_.watch->Arm(seconds_in_flight_);
  }

  void RetireOldest() {
    Burst burst = std::move(in_flight_.front());
    in_flight_.pop_front();
    burst.status.Update(station_.device.Diagnose(burst.end.Wait()));
    seconds_in_flight_ = IsIdle() ? 0 : seconds_in_flight_ - burst.estimate;
    IsIdle() ? worker_.watch->Disarm() : worker_.watch->Arm(seconds_in_flight_);

    const Clock::time_point began = std::max(burst.issued, last_end_);
    last_end_ = Clock::now();
    const double took = std::chrono::duration<double>(last_end_ - began).count();
    for (const Turn& turn : burst.turns) {
      Operation& operation = *turn.task->operation;
      const double seconds = turn.estimate > 0 ? took * turn.estimate / burst.estimate : 0;
      operation.Fail(burst.status);
      tasks_.Charge(operation.timeline().share(), seconds - turn.estimate);
      station_.Record(Phase::kCompute, operation, seconds);
      if (!turn.last) continue;
      turn.task->run.scratch.clear();
      turn.task->finish();
    }
  }

  Station& station_;
  Tasks& tasks_;
  Worker& worker_;
  // On a CPU, polling would take a core from the kernels.
  const bool polls_;
  std::deque<Burst> in_flight_;
  // Issued after those, and not yet marked.
  Burst open_;
  bool unflushed_ = false;
  double seconds_in_flight_ = 0;
  Clock::time_point last_end_;
};

}  // namespace

void RunComputeWorker(Station& station, Tasks& tasks, Worker& worker) {
  ComputeWorker(station, tasks, worker).Run();
}

}  // namespace kiln::schedule
