// Small jobs that go to the device together, with copies of their operands in a mailbox.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "server/schedule/job_operation.h"

namespace kiln::schedule {

class Courier;

// One thread at a time reserves places. After Launch, any number deliver.
class Parcel {
 public:
  static constexpr int64_t kBytes = int64_t{1} << 20;
  static constexpr int64_t kLargestJobBytes = kBytes / 4;
  static constexpr int kMostJobs = 64;

  // At most what the job takes, alone or among others.
  static int64_t BytesOf(const JobOperation& job);

  struct alignas(64) Member {
    bool HasArrived() const;

    std::shared_ptr<JobOperation> job;
    // Where the job's touched bytes of each slot lie.
    PerOperand<std::byte*> images;
    int group = 0;
    // Its outputs show when it is done: see arrival.h.
    bool watched = false;
  };

  // It uses kBytes of the mailbox, from `begin`.
  Parcel(const runtime::Queue::Mailbox& mailbox, int64_t begin)
      : mailbox_(mailbox), begin_(begin), end_(begin) {}

  bool empty() const { return count_ == 0; }
  bool HasRoom() const { return count_ < kMostJobs && end_ - begin_ + kLargestJobBytes <= kBytes; }
  // Each needs one call of CopyIn, on any thread.
  const Member& Reserve(std::shared_ptr<JobOperation> job, Courier* courier, bool may_watch);
  void CopyIn(const Member& member);

  // Starts the jobs, those of one executable in one launch. Says whether all are watched; End must
  // follow at once if not, and else at some time.
  bool Launch(Station& station, runtime::Queue& queue);
  // The queue has been finished, with this outcome. For the thread that launches.
  void End(const absl::Status& status);
  // Each once, with null for the jobs that have none.
  absl::InlinedVector<Courier*, 8> Couriers() const;
  struct Delivery {
    int jobs = 0;
    bool complete = true;
  };
  // Ends those of this courier's jobs that are done.
  Delivery Deliver(const Courier* courier, const Station& station);
  void Clear();

  // Those who have yet to deliver.
  alignas(64) std::atomic<size_t> deliveries_left = 0;
  // Its place in the order of launches.
  int64_t number = 0;

 private:
  struct Group {
    runtime::Run run;
    // The items for which it has room.
    int64_t capacity = 0;
    int jobs = 0;
    absl::Status status;
  };

  int GroupFor(const JobOperation& job);
  absl::Status Issue(runtime::Queue& queue, Group& group) const;
  absl::Status Transfer(runtime::Queue& queue, const Group& group, bool upload) const;

  const runtime::Queue::Mailbox& mailbox_;
  const int64_t begin_;
  int64_t end_;
  int count_ = 0;
  bool all_watched_ = true;
  std::atomic<int> copied_ = 0;
  Operation::Clock::time_point launched_;
  std::atomic<bool> ended_ = true;
  absl::Status end_status_;
  std::vector<Group> groups_;
  std::array<Courier*, kMostJobs> couriers_{};
  std::array<Member, kMostJobs> members_;
};

}  // namespace kiln::schedule
