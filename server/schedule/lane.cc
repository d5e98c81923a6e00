#include "server/schedule/lane.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <vector>

#include "kernels/core/types.h"
#include "server/schedule/write_back.h"

namespace kiln::schedule {
namespace {

using JobPointer = std::shared_ptr<JobOperation>;

constexpr int64_t kMailboxAlignment = 128;
constexpr int64_t kLargestJobBytes = kMailboxBytes / 4;
constexpr int64_t kMostJobs = 64;
constexpr std::chrono::microseconds kLongestSpin{200};
constexpr double kLargestShareOfTurn = 0.02;
constexpr double kCopyBytesPerSecond = 8e9;
constexpr double kOverheadSeconds = 1e-6;

// At most what the job takes in the mailbox, alone or among others.
int64_t MailboxBytes(const JobOperation& job) {
  int64_t bytes = 0;
  for (size_t i = 0; i < job.slots().size(); ++i) {
    const Slot& slot = job.slots()[i];
    if (job.touched(i).empty()) continue;
    bytes +=
        job.touched(i).size() + std::max<int64_t>(slot.distance_bytes - slot.item_bytes.size(), 0);
    bytes += 2 * kMailboxAlignment;
  }
  return bytes;
}

// Whether the second job's items can go on from the first's, as one batch.
bool CanFollow(const JobOperation& first, const JobOperation& second) {
  const auto& scalars = first.job().scalars;
  return &first.executable() == &second.executable() &&
         std::ranges::equal(std::as_bytes(std::span(scalars)),
                            std::as_bytes(std::span(second.job().scalars))) &&
         std::ranges::all_of(first.slots(), [](const Slot& slot) {
           return slot.distance_bytes >= slot.item_bytes.size();
         });
}

class Lane {
 public:
  Lane(Station& station, FairQueue<JobPointer>& jobs, Worker& worker,
       const runtime::Queue::Mailbox& mailbox)
      : station_(station), jobs_(jobs), worker_(worker), mailbox_(mailbox) {}

  void Run() {
    while (std::optional<JobPointer> first = jobs_.PopAndClaim()) {
      Add(*std::move(first));
      std::unique_lock launching = CollectUntilLaunch();
      jobs_.Unclaim();
      if (groups_.empty()) continue;
      const auto started = Operation::Clock::now();
      const absl::Status status = worker_.Complete(0, [&] { return Issue(); });
      launching.unlock();
      const std::chrono::duration<double> took = Operation::Clock::now() - started;
      for (const Group& group : groups_) {
        Deliver(group, status.ok() ? group.status : status, took.count() / count_);
      }
      groups_.clear();
      used_ = count_ = 0;
    }
  }

 private:
  struct Member {
    JobPointer job;
    int64_t first_item = 0;
  };
  // Jobs that go in one launch.
  struct Group {
    std::vector<Member> members;
    runtime::Run run;
    // The items for which it has room.
    int64_t capacity = 0;
    absl::Status status;
  };

  // Takes in the jobs that arrive while another lane is on the device.
  std::unique_lock<std::mutex> CollectUntilLaunch() {
    std::unique_lock launching(station_.launch_mutex, std::defer_lock);
    const auto until = Operation::Clock::now() + kLongestSpin;
    while (used_ + kLargestJobBytes <= kMailboxBytes && count_ < kMostJobs) {
      if (std::optional<JobPointer> job = jobs_.TryPop()) {
        Add(*std::move(job));
        continue;
      }
      if (launching.try_lock()) return launching;
      if (Operation::Clock::now() > until) break;
      std::this_thread::yield();
    }
    launching.lock();
    return launching;
  }

  // Where the job's touched bytes of a slot lie in the mailbox.
  std::byte* Image(const Group& group, const Member& member, size_t index) const {
    const JobOperation& job = *member.job;
    const Slot& slot = job.slots()[index];
    const int64_t lead = job.binding(index).offset * SizeOf(slot.type) - job.touched(index).begin;
    return mailbox_.bytes.data() +
           (group.run.slots[index].origin_bytes + member.first_item * slot.distance_bytes - lead);
  }

  Group& GroupFor(const JobOperation& job) {
    const int64_t batch = job.job().batch;
    for (Group& group : groups_) {
      if (group.run.batch + batch <= group.capacity && CanFollow(*group.members[0].job, job)) {
        return group;
      }
    }
    const int64_t companions =
        CanFollow(job, job) ? std::min(kLargestJobBytes / MailboxBytes(job), kMostJobs) : 1;
    Group& group = groups_.emplace_back(
        Group{.run = {.executable = &job.executable(), .batch = 0, .scalars = job.job().scalars},
              .capacity = companions * batch});
    for (const Slot& slot : job.slots()) {
      const Range bytes = *TouchedBytes(slot, {}, group.capacity);
      const int64_t origin =
          used_ - bytes.begin + ((bytes.begin - used_) & (kMailboxAlignment - 1));
      group.run.slots.push_back({mailbox_.block.get(), origin});
      if (!bytes.empty()) used_ = origin + bytes.end;
    }
    return group;
  }

  void Add(JobPointer pointer) {
    JobOperation& job = *pointer;
    station_.Record(Phase::kQueue, job, job.SecondsSinceSubmission());
    if (absl::Status interruption = job.Interruption(); !interruption.ok()) {
      job.Fail(std::move(interruption));
      job.Finish();
      return;
    }
    Group& group = GroupFor(job);
    const Member& member = group.members.emplace_back(Member{std::move(pointer), group.run.batch});
    group.run.batch += job.job().batch;
    ++count_;
    for (size_t i = 0; i < job.slots().size(); ++i) {
      if (!IsRead(job.slots()[i])) continue;
      std::memcpy(Image(group, member, i), job.host_bytes(i) + job.touched(i).begin,
                  job.touched(i).size());
    }
  }

  // For a mailbox that kernels cannot reach.
  absl::Status Transfer(const Group& group, bool upload) {
    const std::vector<Slot>& slots = group.run.executable->recipe.slots;
    for (size_t i = 0; i < slots.size(); ++i) {
      const Range range = *TouchedBytes(slots[i], {}, group.run.batch);
      if (range.empty() || !(upload ? IsRead(slots[i]) : slots[i].written)) continue;
      const int64_t at = group.run.slots[i].origin_bytes + range.begin;
      const std::span<std::byte> bytes = mailbox_.bytes.subspan(at, range.size());
      KILN_RETURN_IF_ERROR(upload ? worker_.queue->Write(*mailbox_.block, at, bytes)
                                  : worker_.queue->Read(*mailbox_.block, at, bytes));
    }
    return absl::OkStatus();
  }

  absl::Status Issue() {
    for (Group& group : groups_) {
      if (!mailbox_.shared) KILN_RETURN_IF_ERROR(Transfer(group, true));
      group.status = worker_.queue->Issue(group.run);
      if (!mailbox_.shared) KILN_RETURN_IF_ERROR(Transfer(group, false));
    }
    return absl::OkStatus();
  }

  void Deliver(const Group& group, const absl::Status& status, double seconds_each) {
    if (group.members.size() > 1) station_.jobs_coalesced += std::ssize(group.members);
    for (const Member& member : group.members) {
      JobOperation& job = *member.job;
      for (size_t i = 0; status.ok() && i < job.slots().size(); ++i) {
        if (!job.slots()[i].written) continue;
        WriteBack(job.slots()[i], job.binding(i), job.job().batch, job.touched(i),
                  Image(group, member, i), job.host_bytes(i));
      }
      station_.Record(Phase::kCompute, job, seconds_each);
      job.Fail(status);
      job.Finish();
    }
  }

  Station& station_;
  FairQueue<JobPointer>& jobs_;
  Worker& worker_;
  const runtime::Queue::Mailbox& mailbox_;
  std::vector<Group> groups_;
  int64_t used_ = 0;
  int64_t count_ = 0;
};

}  // namespace

bool FitsLane(const JobOperation& job) {
  for (size_t i = 0; i < job.slots().size(); ++i) {
    if (job.buffer(i) != nullptr || job.slots()[i].listed) return false;
  }
  const runtime::Pace& pace = job.executable().pace;
  const auto batch = static_cast<double>(job.job().batch);
  return batch > 0 && !job.executable().recipe.launches.empty() &&
         MailboxBytes(job) <= kLargestJobBytes &&
         batch * pace.item_seconds <= kLargestShareOfTurn * pace.turn_seconds;
}

double LaneSeconds(const JobOperation& job) {
  return kOverheadSeconds + static_cast<double>(MailboxBytes(job)) / kCopyBytesPerSecond +
         static_cast<double>(job.job().batch) * job.executable().pace.item_seconds;
}

void RunLane(Station& station, FairQueue<JobPointer>& jobs, Worker& worker,
             const runtime::Queue::Mailbox& mailbox) {
  Lane(station, jobs, worker, mailbox).Run();
}

}  // namespace kiln::schedule
