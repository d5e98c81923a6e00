#include "server/schedule/lane.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/core/types.h"
#include "server/schedule/write_back.h"

namespace kiln::schedule {
namespace {

using JobPointer = std::shared_ptr<JobOperation>;

constexpr int64_t kMailboxAlignment = 128;
constexpr int64_t kLargestJobBytes = kMailboxBytes / 4;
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
  Lane(Station& station, Worker& worker, const runtime::Queue::Mailbox& mailbox)
      : station_(station), worker_(worker), mailbox_(mailbox) {}

  void Run(std::vector<JobPointer>& jobs) {
    std::erase_if(jobs, [&](const JobPointer& job) {
      station_.Record(Phase::kQueue, *job, job->SecondsSinceSubmission());
      absl::Status interruption = job->Interruption();
      if (interruption.ok()) return false;
      job->Fail(std::move(interruption));
      job->Finish();
      return true;
    });
    if (jobs.empty()) return;
    const double started = jobs.front()->SecondsSinceSubmission();
    groups_.clear();
    used_ = 0;
    for (auto first = jobs.begin(); first != jobs.end();) {
      const auto last = std::partition(
          first + 1, jobs.end(), [&](const JobPointer& job) { return CanFollow(**first, *job); });
      Pack({first, last});
      first = last;
    }
    const absl::Status status = worker_.Await(Issue(), 0);
    const double seconds =
        (jobs.front()->SecondsSinceSubmission() - started) / static_cast<double>(jobs.size());
    for (const Group& group : groups_) Deliver(group, status.ok() ? group.status : status, seconds);
    groups_.clear();
  }

 private:
  struct Group {
    std::span<const JobPointer> jobs;
    runtime::Run run;
    absl::Status status;
  };

  // Where the job's touched bytes of a slot lie in the mailbox, given the items before the job's.
  std::byte* Image(const Group& group, const JobOperation& job, size_t index,
                   int64_t before) const {
    const Slot& slot = job.slots()[index];
    const int64_t lead = job.binding(index).offset * SizeOf(slot.type) - job.touched(index).begin;
    return mailbox_.bytes.data() +
           (group.run.slots[index].origin_bytes + before * slot.distance_bytes - lead);
  }

  void Pack(std::span<const JobPointer> jobs) {
    const JobOperation& first = *jobs.front();
    Group& group = groups_.emplace_back(Group{
        jobs, {.executable = &first.executable(), .batch = 0, .scalars = first.job().scalars}});
    for (const JobPointer& job : jobs) group.run.batch += job->job().batch;
    for (const Slot& slot : first.slots()) {
      const Range bytes = *TouchedBytes(slot, {}, group.run.batch);
      const int64_t origin =
          used_ - bytes.begin + ((bytes.begin - used_) & (kMailboxAlignment - 1));
      group.run.slots.push_back({mailbox_.block.get(), origin});
      if (!bytes.empty()) used_ = origin + bytes.end;
    }
    int64_t before = 0;
    for (const JobPointer& job : jobs) {
      for (size_t i = 0; i < job->slots().size(); ++i) {
        if (!IsRead(job->slots()[i])) continue;
        std::memcpy(Image(group, *job, i, before), job->host_bytes(i) + job->touched(i).begin,
                    job->touched(i).size());
      }
      before += job->job().batch;
    }
    if (jobs.size() > 1)
      station_.jobs_coalesced.fetch_add(std::ssize(jobs), std::memory_order_relaxed);
  }

  absl::Status Issue() {
    runtime::Queue& queue = *worker_.queue;
    const std::span<std::byte> used = mailbox_.bytes.first(used_);
    if (!mailbox_.shared) KILN_RETURN_IF_ERROR(queue.Write(*mailbox_.block, 0, used));
    for (Group& group : groups_) group.status = queue.Issue(group.run);
    return mailbox_.shared ? absl::OkStatus() : queue.Read(*mailbox_.block, 0, used);
  }

  void Deliver(const Group& group, const absl::Status& status, double seconds) {
    int64_t before = 0;
    for (const JobPointer& job : group.jobs) {
      for (size_t i = 0; status.ok() && i < job->slots().size(); ++i) {
        if (!job->slots()[i].written) continue;
        WriteBack(job->slots()[i], job->binding(i), job->job().batch, job->touched(i),
                  Image(group, *job, i, before), job->host_bytes(i));
      }
      before += job->job().batch;
      station_.Record(Phase::kCompute, *job, seconds);
      job->Fail(status);
      job->Finish();
    }
  }

  Station& station_;
  Worker& worker_;
  const runtime::Queue::Mailbox& mailbox_;
  std::vector<Group> groups_;
  int64_t used_ = 0;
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
  Lane lane(station, worker, mailbox);
  std::vector<JobPointer> taken;
  int64_t bytes = 0;
  const auto has_room = [&](const JobPointer& job) {
    bytes += MailboxBytes(*job);
    return bytes + kLargestJobBytes <= kMailboxBytes;
  };
  while (jobs.Pop(taken, has_room)) {
    lane.Run(taken);
    taken.clear();
    bytes = 0;
  }
}

}  // namespace kiln::schedule
