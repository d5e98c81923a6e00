#include "server/schedule/lane.h"

#include <optional>
#include <thread>
#include <utility>

#include "server/schedule/courier.h"

namespace kiln::schedule {

// A thread that delivers its own jobs.
class Courier {
 public:
  // Null unless the thread has called DeliverSmallJobs.
  static inline thread_local Courier* current = nullptr;

  void Expect() { expected_.fetch_add(1, std::memory_order_relaxed); }
  void Forget() { expected_.fetch_sub(1, std::memory_order_release); }

  void Post(Lane& lane, Parcel& parcel) {
    const std::lock_guard lock(mutex_);
    posted_.emplace_back(&lane, &parcel);
    has_post_.store(true, std::memory_order_release);
  }

  bool Deliver() {
    if (has_post_.load(std::memory_order_acquire)) {
      {
        const std::lock_guard lock(mutex_);
        has_post_.store(false, std::memory_order_relaxed);
        taken_.swap(posted_);
      }
      for (const auto& [lane, parcel] : taken_) expected_ -= lane->Deliver(*parcel, this);
      taken_.clear();
    }
    return expected_ > 0;
  }

 private:
  using Parcels = absl::InlinedVector<std::pair<Lane*, Parcel*>, 2>;
  std::atomic<int64_t> expected_ = 0;
  Parcels taken_;
  alignas(64) cache::BriefMutex mutex_;
  std::atomic<bool> has_post_ = false;
  Parcels posted_;
};

bool DeliverSmallJobs() {
  thread_local Courier courier;
  Courier::current = &courier;
  return courier.Deliver();
}

namespace {

constexpr double kLargestShareOfTurn = 0.02;
constexpr double kCopyBytesPerSecond = 8e9;
constexpr double kOverheadSeconds = 1e-6;

double ComputeSeconds(const JobOperation& job) {
  return static_cast<double>(job.job().batch) * job.executable().pace.item_seconds;
}

// The job's cost, for fair shares.
double LaneSeconds(const JobOperation& job) {
  return kOverheadSeconds + static_cast<double>(Parcel::BytesOf(job)) / kCopyBytesPerSecond +
         ComputeSeconds(job);
}

}  // namespace

bool FitsLane(const JobOperation& job) {
  for (size_t i = 0; i < job.slots().size(); ++i) {
    if (job.buffer(i) != nullptr || job.slots()[i].listed) return false;
  }
  const int64_t bytes = Parcel::BytesOf(job);
  return bytes > 0 && bytes <= Parcel::kLargestJobBytes &&
         !job.executable().recipe.launches.empty() &&
         ComputeSeconds(job) <= kLargestShareOfTurn * job.executable().pace.turn_seconds;
}

Lane::Lane(Station& station, Worker& worker, runtime::Queue::Mailbox mailbox,
           std::chrono::microseconds spin)
    : station_(station), worker_(worker), mailbox_(std::move(mailbox)), spin_(spin) {
  for (int i = 0; i < kParcels; ++i) {
    idle_.push_back(&parcels_.emplace_back(mailbox_, i * Parcel::kBytes));
  }
}

void Lane::Add(std::shared_ptr<JobOperation> job) {
  Waiting waiting{std::move(job), spin_.count() > 0 ? Courier::current : nullptr};
  if (waiting.courier != nullptr) waiting.courier->Expect();
  // Ending it here could recurse through a long chain of dependants.
  const bool interrupted = !waiting.job->Interruption().ok();
  Lock lock(mutex_);
  if (!interrupted && backlog_.empty() && HasRoom()) return Pack(std::move(waiting), lock);
  const Share share = waiting.job->timeline().share();
  const double seconds = LaneSeconds(*waiting.job);
  backlog_.Push(share, std::move(waiting), seconds);
  Signal();
}

// Lets go of the lock.
void Lane::Pack(Waiting waiting, Lock& lock) {
  JobOperation& job = *waiting.job;
  Parcel& parcel = *idle_.front();
  const Parcel::Member& member = parcel.Reserve(std::move(waiting.job), waiting.courier);
  Signal();
  lock.unlock();
  station_.Record(Phase::kQueue, job, job.SecondsSinceSubmission());
  parcel.CopyIn(member);
}

void Lane::PackBacklog(Lock& lock) {
  for (; HasRoom() && !backlog_.empty(); lock.lock()) {
    Waiting waiting = *backlog_.TryPop();
    absl::Status interruption = waiting.job->Interruption();
    if (interruption.ok()) {
      Pack(std::move(waiting), lock);
      continue;
    }
    lock.unlock();
    waiting.job->Fail(std::move(interruption));
    waiting.job->Finish();
    if (waiting.courier != nullptr) waiting.courier->Forget();
  }
}

void Lane::Signal() {
  if (!signalled_.load(std::memory_order_relaxed)) signalled_ = true;
  if (std::exchange(asleep_, false)) wake_.notify_one();
}

// Waits for a parcel with jobs. Null once the lane is closed and all have been delivered.
Parcel* Lane::Seal() {
  Lock lock(mutex_);
  while (true) {
    PackBacklog(lock);
    signalled_.store(false, std::memory_order_relaxed);
    if (!idle_.empty() && !idle_.front()->empty()) {
      Parcel* sealed = idle_.front();
      idle_.pop_front();
      return sealed;
    }
    if (closed_ && idle_.size() == kParcels) return nullptr;
    lock.unlock();
    const auto until = Operation::Clock::now() + spin_;
    while (!signalled_ && Operation::Clock::now() < until) std::this_thread::yield();
    lock.lock();
    asleep_ = !signalled_;
    wake_.wait(lock, [&] { return !asleep_; });
  }
}

void Lane::Run() {
  while (Parcel* parcel = Seal()) {
    parcel->Launch(station_, worker_);
    const auto couriers = parcel->Couriers();
    parcel->deliveries_left = couriers.size();
    for (Courier* courier : couriers) {
      if (courier != nullptr) courier->Post(*this, *parcel);
    }
    if (std::ranges::count(couriers, nullptr) > 0) Deliver(*parcel, nullptr);
  }
}

int Lane::Deliver(Parcel& parcel, const Courier* courier) {
  const int delivered = parcel.Deliver(courier, station_);
  if (--parcel.deliveries_left == 0) {
    parcel.Clear();
    const Lock lock(mutex_);
    idle_.push_back(&parcel);
    if (closed_ || !backlog_.empty()) Signal();
  }
  return delivered;
}

void Lane::Close() {
  const Lock lock(mutex_);
  closed_ = true;
  Signal();
}

}  // namespace kiln::schedule
