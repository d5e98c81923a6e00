#include "server/schedule/parcel.h"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "kernels/core/types.h"
#include "server/schedule/arrival.h"
#include "server/schedule/write_back.h"

namespace kiln::schedule {
namespace {

constexpr int64_t kImageAlignment = 128;

// Whether another job's items can go on from this one's, as one batch.
bool CanBeFollowed(const JobOperation& job) {
  return std::ranges::all_of(
      job.slots(), [](const Slot& slot) { return slot.distance_bytes >= slot.item_bytes.size(); });
}

// Takes them from the client's core while the device works, and not afterwards.
void PrefetchOutputs(const JobOperation& job) {
  constexpr int64_t kCacheLine = 64;
  for (size_t i = 0; i < job.slots().size(); ++i) {
    if (!job.slots()[i].written) continue;
    for (int64_t at = job.touched(i).begin; at < job.touched(i).end; at += kCacheLine) {
      __builtin_prefetch(job.host_bytes(i) + at, 1);
    }
  }
}

}  // namespace

int64_t Parcel::BytesOf(const JobOperation& job) {
  int64_t bytes = 0;
  for (size_t i = 0; i < job.slots().size(); ++i) {
    const Slot& slot = job.slots()[i];
    if (job.touched(i).empty()) continue;
    const int64_t gap = std::max<int64_t>(slot.distance_bytes - slot.item_bytes.size(), 0);
    bytes += job.touched(i).size() + gap + 2 * kImageAlignment;
  }
  return bytes;
}

int Parcel::GroupFor(const JobOperation& job) {
  const int64_t batch = job.job().batch;
  const std::span scalars(job.job().scalars);
  for (int i = 0; i < std::ssize(groups_); ++i) {
    const runtime::Run& run = groups_[i].run;
    if (run.executable == &job.executable() && run.batch + batch <= groups_[i].capacity &&
        std::ranges::equal(std::as_bytes(run.scalars), std::as_bytes(scalars))) {
      return i;
    }
  }
  const int64_t jobs = std::min<int64_t>(kLargestJobBytes / BytesOf(job), kMostJobs);
  Group& group = groups_.emplace_back();
  group.run.executable = &job.executable();
  group.run.batch = 0;
  group.run.scalars = scalars;
  group.capacity = CanBeFollowed(job) ? jobs * batch : batch;
  for (const Slot& slot : job.slots()) {
    const Range bytes = *TouchedBytes(slot, {}, group.capacity);
    const int64_t origin = end_ - bytes.begin + ((bytes.begin - end_) & (kImageAlignment - 1));
    group.run.slots.push_back({mailbox_.block.get(), origin});
    if (!bytes.empty()) end_ = origin + bytes.end;
  }
  return static_cast<int>(groups_.size()) - 1;
}

const Parcel::Member& Parcel::Reserve(std::shared_ptr<JobOperation> job, Courier* courier,
                                      bool may_watch) {
  couriers_[count_] = courier;
  Member& member = members_[count_++];
  member.group = GroupFor(*job);
  Group& group = groups_[member.group];
  member.watched = may_watch && all_watched_ && mailbox_.shared && CanWatchArrival(*job);
  all_watched_ = member.watched;
  member.images.clear();
  for (size_t i = 0; i < job->slots().size(); ++i) {
    const Slot& slot = job->slots()[i];
    const int64_t lead = job->binding(i).offset * SizeOf(slot.type) - job->touched(i).begin;
    const int64_t at = group.run.slots[i].origin_bytes + group.run.batch * slot.distance_bytes;
    member.images.push_back(job->touched(i).empty() ? nullptr : &mailbox_.bytes[at - lead]);
  }
  group.run.batch += job->job().batch;
  ++group.jobs;
  member.job = std::move(job);
  return member;
}

void Parcel::CopyIn(const Member& member) {
  const JobOperation& job = *member.job;
  for (size_t i = 0; i < job.slots().size(); ++i) {
    const Range bytes = job.touched(i);
    if (bytes.empty()) continue;
    if (IsRead(job.slots()[i])) {
      std::memcpy(member.images[i], job.host_bytes(i) + bytes.begin, bytes.size());
    } else if (member.watched) {
      Blank(std::span(member.images[i], bytes.size()));
    }
  }
  copied_.fetch_add(1, std::memory_order_release);
  if (member.watched) PrefetchOutputs(job);
}

// For a mailbox that kernels cannot reach.
absl::Status Parcel::Transfer(runtime::Queue& queue, const Group& group, bool upload) const {
  const std::vector<Slot>& slots = group.run.executable->recipe.slots;
  for (size_t i = 0; i < slots.size(); ++i) {
    const Range range = *TouchedBytes(slots[i], {}, group.run.batch);
    if (range.empty() || !(upload ? IsRead(slots[i]) : slots[i].written)) continue;
    const int64_t at = group.run.slots[i].origin_bytes + range.begin;
    const std::span<std::byte> bytes = mailbox_.bytes.subspan(at, range.size());
    KILN_RETURN_IF_ERROR(upload ? queue.Write(*mailbox_.block, at, bytes)
                                : queue.Read(*mailbox_.block, at, bytes));
  }
  return absl::OkStatus();
}

absl::Status Parcel::Issue(runtime::Queue& queue, Group& group) const {
  if (mailbox_.shared) return queue.Issue(group.run);
  KILN_RETURN_IF_ERROR(Transfer(queue, group, true));
  KILN_RETURN_IF_ERROR(queue.Issue(group.run));
  return Transfer(queue, group, false);
}

bool Parcel::Launch(Station& station, runtime::Queue& queue) {
  while (copied_.load(std::memory_order_acquire) < count_) std::this_thread::yield();
  launched_ = Operation::Clock::now();
  ended_.store(false, std::memory_order_relaxed);
  bool issued = true;
  for (Group& group : groups_) {
    group.status = Issue(queue, group);
    issued &= group.status.ok();
    if (group.jobs > 1) station.jobs_coalesced.fetch_add(group.jobs, std::memory_order_relaxed);
  }
  return issued && all_watched_;
}

void Parcel::End(const absl::Status& status) {
  if (ended_.load(std::memory_order_relaxed)) return;
  end_status_ = status;
  ended_.store(true, std::memory_order_release);
}

bool Parcel::Member::HasArrived() const {
  for (size_t i = 0; i < images.size(); ++i) {
    const Slot& slot = job->slots()[i];
    if (!slot.written || job->touched(i).empty()) continue;
    if (!schedule::HasArrived(std::span(images[i], job->touched(i).size()), slot.type))
      return false;
  }
  return true;
}

absl::InlinedVector<Courier*, 8> Parcel::Couriers() const {
  absl::InlinedVector<Courier*, 8> distinct;
  for (Courier* courier : std::span(couriers_).first(count_)) {
    if (std::ranges::count(distinct, courier) == 0) distinct.push_back(courier);
  }
  return distinct;
}

Parcel::Delivery Parcel::Deliver(const Courier* courier, const Station& station) {
  const bool ended = ended_.load(std::memory_order_acquire);
  Delivery delivery;
  for (int place = 0; place < count_; ++place) {
    Member& member = members_[place];
    if (couriers_[place] != courier || !member.job) continue;
    if (!ended && !member.HasArrived()) {
      delivery.complete = false;
      continue;
    }
    const std::shared_ptr<JobOperation> job = std::move(member.job);
    absl::Status status = groups_[member.group].status;
    if (ended) status.Update(end_status_);
    for (size_t i = 0; status.ok() && i < job->slots().size(); ++i) {
      if (!job->slots()[i].written || job->touched(i).empty()) continue;
      WriteBack(job->slots()[i], job->binding(i), job->job().batch, job->touched(i),
                member.images[i], job->host_bytes(i));
    }
    const std::chrono::duration<double> time = Operation::Clock::now() - launched_;
    station.Record(Phase::kCompute, *job, time.count() / count_);
    job->Fail(std::move(status));
    job->Finish();
    ++delivery.jobs;
  }
  return delivery;
}

void Parcel::Clear() {
  groups_.clear();
  end_ = begin_;
  count_ = 0;
  all_watched_ = true;
  copied_.store(0, std::memory_order_relaxed);
}

}  // namespace kiln::schedule
