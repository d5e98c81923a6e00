#include "server/schedule/compute_worker.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace kiln::schedule {
namespace {

using Clock = std::chrono::steady_clock;
using Tasks = FairQueue<std::shared_ptr<ComputeTask>>;

// Enough to hide the time that issuing takes. More would delay other tenants' turns.
constexpr double kAheadSeconds = 500e-6;

class ComputeWorker {
 public:
  ComputeWorker(Station& station, Tasks& tasks, Worker& worker)
      : station_(station), tasks_(tasks), worker_(worker) {}

  void Run() {
    // On a CPU, polling would take a core from the kernels.
    const bool polls = station_.device.spec().family != Family::kCpu;
    while (true) {
      if (in_flight_.empty()) {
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
      // With more queued behind the oldest turn, the device cannot run dry during a wait.
      if (!polls || in_flight_.size() > 1 || in_flight_.front().end.Reached()) {
        RetireOldest();
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  struct Turn {
    std::shared_ptr<ComputeTask> task;
    runtime::Marker end;
    double estimate = 0;
    Clock::time_point issued;
    bool last = true;
  };

  absl::Status Advance(ComputeTask& task, Turn& turn) {
    KILN_RETURN_IF_ERROR(task.operation->Interruption());
    if (task.prepare) {
      station_.Record(Phase::kQueue, *task.operation, task.operation->SecondsSinceSubmission());
      KILN_RETURN_IF_ERROR(std::exchange(task.prepare, nullptr)(*worker_.queue));
    }
    absl::StatusOr<double> estimate = worker_.queue->Advance(task.run, &turn.end);
    // Launches before the one that failed may still use the task's memory.
    if (!estimate.ok()) return worker_.Await(estimate.status(), seconds_in_flight_);
    turn.estimate = *estimate;
    turn.last = task.run.issued();
    return absl::OkStatus();
  }

  // A task that has failed takes its place in line too, so that operations end in order.
  void IssueTurn(const std::shared_ptr<ComputeTask>& task) {
    Turn turn{.task = task, .issued = Clock::now()};
    Operation& operation = *task->operation;
    operation.Fail(Advance(*task, turn));
    const Share share = operation.timeline().share();
    tasks_.Charge(share, turn.estimate);
    if (!turn.last) tasks_.Push(share, task, 0, Tasks::End::kFront);
    if (turn.last && task->whole) operation.MarkIssued();
    seconds_in_flight_ += turn.estimate;
    in_flight_.push_back(std::move(turn));
    if (in_flight_.size() == 1) worker_.watch->Arm(seconds_in_flight_);
  }

  void RetireOldest() {
    const Turn turn = std::move(in_flight_.front());
    in_flight_.pop_front();
    Operation& operation = *turn.task->operation;
    operation.Fail(station_.device.Diagnose(turn.end.Wait()));
    seconds_in_flight_ = in_flight_.empty() ? 0 : seconds_in_flight_ - turn.estimate;
    in_flight_.empty() ? worker_.watch->Disarm() : worker_.watch->Arm(seconds_in_flight_);

    const Clock::time_point began = std::max(turn.issued, last_end_);
    last_end_ = Clock::now();
    const double seconds = std::chrono::duration<double>(last_end_ - began).count();
    tasks_.Charge(operation.timeline().share(), seconds - turn.estimate);
    station_.Record(Phase::kCompute, operation, seconds);
    if (!turn.last) return;
    turn.task->run.scratch.clear();
    turn.task->finish();
  }

  Station& station_;
  Tasks& tasks_;
  Worker& worker_;
  std::deque<Turn> in_flight_;
  double seconds_in_flight_ = 0;
  Clock::time_point last_end_;
};

}  // namespace

void RunComputeWorker(Station& station, Tasks& tasks, Worker& worker) {
  ComputeWorker(station, tasks, worker).Run();
}

}  // namespace kiln::schedule
