#include "server/schedule/parcel.h"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "kernels/core/types.h"
#include "server/schedule/write_back.h"

namespace kiln::schedule {
namespace {

constexpr int64_t kImageAlignment = 128;

// Whether another job's items can go on from this one's, as one batch.
bool CanBeFollowed(const JobOperation& job) {
  return std::ranges::all_of(
      job.slots(), [](const Slot& slot) { return slot.distance_bytes >= slot.item_bytes.size(); });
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

const Parcel::Member& Parcel::Reserve(std::shared_ptr<JobOperation> job, Courier* courier) {
  couriers_[count_] = courier;
  Member& member = members_[count_++];
  member.group = GroupFor(*job);
  Group& group = groups_[member.group];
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
    if (!IsRead(job.slots()[i]) || job.touched(i).empty()) continue;
    std::memcpy(member.images[i], job.host_bytes(i) + job.touched(i).begin, job.touched(i).size());
  }
  copied_.fetch_add(1, std::memory_order_release);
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

void Parcel::Launch(Station& station, Worker& worker) {
  while (copied_.load(std::memory_order_acquire) < count_) std::this_thread::yield();
  const auto started = Operation::Clock::now();
  const absl::Status status = worker.Complete(0, [&]() -> absl::Status {
    for (Group& group : groups_) {
      if (!mailbox_.shared) KILN_RETURN_IF_ERROR(Transfer(*worker.queue, group, true));
      group.status = worker.queue->Issue(group.run);
      if (!mailbox_.shared) KILN_RETURN_IF_ERROR(Transfer(*worker.queue, group, false));
    }
    return absl::OkStatus();
  });
  seconds_each_ = std::chrono::duration<double>(Operation::Clock::now() - started).count() / count_;
  for (Group& group : groups_) {
    group.status.Update(status);
    if (group.jobs > 1) station.jobs_coalesced.fetch_add(group.jobs, std::memory_order_relaxed);
  }
}

absl::InlinedVector<Courier*, 8> Parcel::Couriers() const {
  absl::InlinedVector<Courier*, 8> distinct;
  for (Courier* courier : std::span(couriers_).first(count_)) {
    if (std::ranges::count(distinct, courier) == 0) distinct.push_back(courier);
  }
  return distinct;
}

int Parcel::Deliver(const Courier* courier, const Station& station) {
  int delivered = 0;
  for (int place = 0; place < count_; ++place) {
    if (couriers_[place] != courier) continue;
    Member& member = members_[place];
    const std::shared_ptr<JobOperation> job = std::move(member.job);
    const absl::Status& status = groups_[member.group].status;
    for (size_t i = 0; status.ok() && i < job->slots().size(); ++i) {
      if (!job->slots()[i].written || job->touched(i).empty()) continue;
      WriteBack(job->slots()[i], job->binding(i), job->job().batch, job->touched(i),
                member.images[i], job->host_bytes(i));
    }
    station.Record(Phase::kCompute, *job, seconds_each_);
    job->Fail(status);
    job->Finish();
    ++delivered;
  }
  return delivered;
}

void Parcel::Clear() {
  groups_.clear();
  end_ = begin_;
  count_ = 0;
  copied_.store(0, std::memory_order_relaxed);
}

}  // namespace kiln::schedule
