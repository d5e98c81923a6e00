// Uploads, downloads and jobs from their submission to their end, and the order among them.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "server/runtime/executable.h"
#include "server/schedule/fair_queue.h"
#include "server/schedule/job.h"
#include "server/schedule/tenant.h"

namespace kiln::schedule {

class Operation;

struct Buffer {
  // Keeps the quota behind `lease` alive.
  std::shared_ptr<Tenant> tenant;
  Quota::Lease lease;
  std::shared_ptr<runtime::Block> block;
  int64_t bytes = 0;
  int device = 0;

  // Guarded by the timeline.
  std::weak_ptr<Operation> last_write;
  // They came before any of the reads, and need not wait for each other unless they overlap.
  std::vector<std::pair<std::weak_ptr<Operation>, Range>> later_uploads;
  std::vector<std::weak_ptr<Operation>> later_reads;
};

struct BufferUse {
  Buffer* buffer = nullptr;
  bool writes = false;
  // All that an upload touches.
  std::optional<Range> upload;
};

// One session's operations. Thread-safe.
class Timeline {
 public:
  explicit Timeline(std::shared_ptr<Tenant> tenant) : tenant_(std::move(tenant)) {}

  Tenant& tenant() const { return *tenant_; }
  const std::shared_ptr<Tenant>& shared_tenant() const { return tenant_; }
  Share share() const { return {tenant_.get(), this, tenant_->weight}; }

  // Puts the operation behind those that it depends on. It is held until one call of Release.
  absl::Status Add(const std::shared_ptr<Operation>& operation, std::span<const BufferUse> uses);
  // For an operation that was refused before Add, so that those after it fail.
  void RecordFailure(uint64_t id);
  void Cancel(uint64_t id);
  void CancelAll() { closed_ = true; }

 private:
  friend class Operation;
  absl::Status FollowIds(const std::shared_ptr<Operation>& operation);
  void RecordFailureLocked(uint64_t id);

  const std::shared_ptr<Tenant> tenant_;
  std::atomic<bool> closed_ = false;
  cache::BriefMutex mutex_;
  absl::flat_hash_map<uint64_t, Operation*> unfinished_;
  absl::flat_hash_set<uint64_t> failed_;
  std::vector<uint64_t> failed_in_order_;
  uint64_t highest_id_ = 0;
  uint64_t highest_forgotten_ = 0;
};

// Once added to a timeline, an operation always goes through Start and Finish, even after it has
// failed, because later operations rely on it to wait for earlier ones.
class Operation : public std::enable_shared_from_this<Operation> {
 public:
  using Clock = std::chrono::steady_clock;

  Operation(std::shared_ptr<Timeline> timeline, Ordering ordering, Done done);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  Timeline& timeline() const { return *timeline_; }
  double SecondsSinceSubmission() const;

  // Takes a place in the tenant's queue.
  absl::Status Admit();
  // In place of Timeline::Add and all that follows.
  void Refuse(absl::Status reason);
  void Release();
  // The first failure is the one reported.
  void Fail(absl::Status reason);
  // Why it should go no further, if so.
  absl::Status Interruption() const;
  // All its launches are on the device's compute queue, so later launches may follow at once.
  void MarkIssued();
  void Finish();

 protected:
  // Hands it to a worker.
  virtual void Start() = 0;
  // Lets go of memory and counts the outcome, before the client hears of it.
  virtual void Conclude(const absl::Status& outcome) = 0;

  // The device, for an operation that is nothing but launches on its compute queue.
  std::optional<int> compute_queue_;

 private:
  friend class Timeline;
  struct Follower {
    std::shared_ptr<Operation> operation;
    bool inherits_failure = false;
    bool released = false;
  };
  void AddFollower(const std::shared_ptr<Operation>& follower, bool inherits_failure);
  bool SharesQueueWith(const Operation& other) const;
  void FailLocked(absl::Status reason);

  const std::shared_ptr<Timeline> timeline_;
  const Ordering ordering_;
  const Clock::time_point submitted_ = Clock::now();
  Done done_;
  Quota::Lease place_;
  std::atomic<int> holds_ = 1;
  std::atomic<bool> failed_ = false;

  // Guarded by the timeline.
  absl::Status failure_;
  std::vector<Follower> followers_;
  bool issued_ = false;
  bool finished_ = false;
};

}  // namespace kiln::schedule
