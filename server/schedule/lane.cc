#include "server/schedule/lane.h"

#include <optional>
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
      const std::lock_guard lock(mutex_);
      has_post_.store(false, std::memory_order_relaxed);
      taken_.insert(taken_.end(), posted_.begin(), posted_.end());
      posted_.clear();
    }
    std::erase_if(taken_, [&](const auto& post) {
      const Parcel::Delivery delivery = post.first->Deliver(*post.second, this);
      if (delivery.jobs > 0) expected_ -= delivery.jobs;
      return delivery.complete;
    });
    return expected_ > 0;
  }

 private:
  using Parcels = std::vector<std::pair<Lane*, Parcel*>>;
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
// The driver keeps a record of each launch until its queue is finished.
constexpr int64_t kMostUnsettled = 512;
// In a crowd the couriers set the pace, and watching would add to their work.
constexpr int64_t kMostLoadToWatch = 20;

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
  const bool may_watch = waiting.courier != nullptr && station_.load <= kMostLoadToWatch;
  const Parcel::Member& member = parcel.Reserve(std::move(waiting.job), waiting.courier, may_watch);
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
    if (closed_ && idle_.size() + (resting_ != nullptr) == kParcels) return nullptr;
    const bool has_parcel = !idle_.empty();
    lock.unlock();
    if (!has_parcel) Settle();
    if (!YieldUntil(spin_, [&] { return signalled_.load(); })) Settle();
    lock.lock();
    asleep_ = !signalled_;
    wake_.wait(lock, [&] { return !asleep_; });
  }
}

// Waits for all launches, and so learns of those that failed.
void Lane::Settle() {
  if (std::exchange(settled_, launched_) == launched_) return;
  const absl::Status status = worker_.Complete(0, absl::OkStatus);
  for (Parcel& parcel : parcels_) parcel.End(status);
}

void Lane::Run() {
  while (Parcel* parcel = Seal()) {
    parcel->number = ++launched_;
    worker_.watch->Arm(0);
    const bool watched = parcel->Launch(station_, *worker_.queue);
    if (!watched) Settle();
    const auto couriers = parcel->Couriers();
    parcel->deliveries_left = couriers.size();
    for (Courier* courier : couriers) {
      if (courier != nullptr) courier->Post(*this, *parcel);
    }
    if (std::ranges::count(couriers, nullptr) > 0) Deliver(*parcel, nullptr);
    if (launched_ - settled_ >= kMostUnsettled) Settle();
  }
  Settle();
}

Parcel::Delivery Lane::Deliver(Parcel& parcel, const Courier* courier) {
  const Parcel::Delivery delivery = parcel.Deliver(courier, station_);
  if (delivery.complete && --parcel.deliveries_left == 0) Recycle(parcel);
  return delivery;
}

void Lane::Recycle(Parcel& parcel) {
  parcel.Clear();
  Parcel* earlier = &parcel;
  const Lock lock(mutex_);
  if (resting_ == nullptr || resting_->number < parcel.number) std::swap(resting_, earlier);
  // Next in line, while its memory is still in the cache.
  if (earlier != nullptr) idle_.insert(idle_.begin() + (idle_.empty() ? 0 : 1), earlier);
  if (closed_ || !backlog_.empty()) Signal();
}

void Lane::Close() {
  const Lock lock(mutex_);
  closed_ = true;
  Signal();
}

}  // namespace kiln::schedule
