#include "server/schedule/operation.h"

#include <algorithm>
#include <utility>

namespace kiln::schedule {
namespace {

constexpr size_t kMaxDependencies = 1024;
constexpr size_t kMaxUploadsSideBySide = 32;
constexpr size_t kRememberedFailures = 65536;

absl::Status FailedBefore(uint64_t id) {
  return absl::AbortedError(fmt::format("after: operation {} failed", id));
}

using Operations = absl::InlinedVector<std::shared_ptr<Operation>, 4>;

// Adds the operations that this use must wait for to `earlier`.
void NoteUse(const std::shared_ptr<Operation>& operation, const BufferUse& use,
             Operations& earlier) {
  auto& uploads = use.buffer->later_uploads;
  auto& reads = use.buffer->later_reads;
  earlier.push_back(use.buffer->last_write.lock());
  std::erase_if(uploads, [](const auto& upload) { return upload.first.expired(); });
  const bool joins_uploads = use.upload && reads.empty() && uploads.size() < kMaxUploadsSideBySide;
  for (const auto& [upload, bytes] : uploads) {
    if (!joins_uploads || bytes.Intersects(*use.upload)) earlier.push_back(upload.lock());
  }
  if (joins_uploads) {
    uploads.emplace_back(operation, *use.upload);
  } else if (use.writes) {
    for (const auto& read : reads) earlier.push_back(read.lock());
    reads.clear();
    uploads.clear();
    use.buffer->last_write = operation;
  } else {
    if (reads.size() == reads.capacity()) {
      std::erase_if(reads, [](const auto& read) { return read.expired(); });
      reads.reserve(2 * reads.size());
    }
    reads.push_back(operation);
  }
}

}  // namespace

absl::Status Timeline::FollowIds(const std::shared_ptr<Operation>& operation) {
  const Ordering& ordering = operation->ordering_;
  if (ordering.after.size() > kMaxDependencies) {
    return Invalid("after", "more than {} operations", kMaxDependencies);
  }
  if (unfinished_.contains(ordering.id)) return Invalid("id", "{} is in use", ordering.id);
  for (const uint64_t id : ordering.after) {
    if (id == 0 || id > highest_id_) return Invalid("after", "no earlier operation has id {}", id);
    if (failed_.contains(id)) return FailedBefore(id);
    if (id <= highest_forgotten_ && !unfinished_.contains(id)) {
      return absl::FailedPreconditionError(
          fmt::format("after: the outcome of operation {} is no longer known", id));
    }
  }
  for (const uint64_t id : ordering.after) {
    if (const auto found = unfinished_.find(id); found != unfinished_.end()) {
      found->second->AddFollower(operation, true);
    }
  }
  return absl::OkStatus();
}

absl::Status Timeline::Add(const std::shared_ptr<Operation>& operation,
                           std::span<const BufferUse> uses) {
  const Ordering& ordering = operation->ordering_;
  if (ordering.id == 0 && ordering.after.empty() && uses.empty()) return absl::OkStatus();
  // The last reference to an earlier operation must not go while the lock is held.
  Operations earlier;
  const std::lock_guard lock(mutex_);
  KILN_RETURN_IF_ERROR(FollowIds(operation));
  if (ordering.id != 0) {
    unfinished_[ordering.id] = operation.get();
    failed_.erase(ordering.id);
    highest_id_ = std::max(highest_id_, ordering.id);
  }
  for (const BufferUse& use : uses) NoteUse(operation, use, earlier);
  for (const auto& other : earlier) {
    if (other && other != operation) other->AddFollower(operation, false);
  }
  return absl::OkStatus();
}

void Timeline::RecordFailure(uint64_t id) {
  const std::lock_guard lock(mutex_);
  if (!unfinished_.contains(id)) RecordFailureLocked(id);
}

void Timeline::RecordFailureLocked(uint64_t id) {
  if (id == 0) return;
  highest_id_ = std::max(highest_id_, id);
  if (failed_in_order_.size() == 2 * kRememberedFailures) {
    const auto kept = failed_in_order_.begin() + kRememberedFailures;
    for (auto old = failed_in_order_.begin(); old != kept; ++old) {
      failed_.erase(*old);
      highest_forgotten_ = std::max(highest_forgotten_, *old);
    }
    failed_in_order_.erase(failed_in_order_.begin(), kept);
  }
  failed_.insert(id);
  failed_in_order_.push_back(id);
}

void Timeline::Cancel(uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = unfinished_.find(id);
  if (found == unfinished_.end() || found->second->issued_) return;
  found->second->FailLocked(absl::CancelledError("the operation was cancelled"));
}

Operation::Operation(std::shared_ptr<Timeline> timeline, Ordering ordering, Done done)
    : timeline_(std::move(timeline)), ordering_(std::move(ordering)), done_(std::move(done)) {}

double Operation::SecondsSinceSubmission() const {
  return std::chrono::duration<double>(Clock::now() - submitted_).count();
}

absl::Status Operation::Admit() {
  KILN_ASSIGN_OR_RETURN(place_, timeline_->tenant().operations.Take(1));
  return absl::OkStatus();
}

void Operation::Refuse(absl::Status reason) {
  timeline_->RecordFailure(ordering_.id);
  Conclude(reason);
  place_ = {};
  done_(std::move(reason));
}

bool Operation::SharesQueueWith(const Operation& other) const {
  return compute_queue_ && compute_queue_ == other.compute_queue_;
}

void Operation::AddFollower(const std::shared_ptr<Operation>& follower, bool inherits_failure) {
  if (finished_) return;
  const bool released = issued_ && SharesQueueWith(*follower);
  if (!released) ++follower->holds_;
  followers_.push_back({follower, inherits_failure, released});
}

void Operation::Release() {
  if (--holds_ == 0) Start();
}

void Operation::Fail(absl::Status reason) {
  if (reason.ok()) return;
  const std::lock_guard lock(timeline_->mutex_);
  FailLocked(std::move(reason));
}

void Operation::FailLocked(absl::Status reason) {
  failure_.Update(std::move(reason));
  failed_ = true;
}

absl::Status Operation::Interruption() const {
  if (failed_) {
    const std::lock_guard lock(timeline_->mutex_);
    return failure_;
  }
  if (timeline_->closed_) return absl::CancelledError("the session has ended");
  if (ordering_.deadline && Clock::now() > *ordering_.deadline) {
    return absl::DeadlineExceededError("deadline: it passed before the operation was done");
  }
  return absl::OkStatus();
}

void Operation::MarkIssued() {
  absl::InlinedVector<std::shared_ptr<Operation>, 4> released;
  {
    const std::lock_guard lock(timeline_->mutex_);
    if (failed_) return;
    issued_ = true;
    for (Follower& follower : followers_) {
      follower.released = SharesQueueWith(*follower.operation);
      if (follower.released) released.push_back(follower.operation);
    }
  }
  for (const auto& follower : released) follower->Release();
}

void Operation::Finish() {
  std::vector<Follower> followers;
  absl::Status outcome;
  {
    const std::lock_guard lock(timeline_->mutex_);
    finished_ = true;
    outcome = failure_;
    followers.swap(followers_);
    timeline_->unfinished_.erase(ordering_.id);
    if (!outcome.ok()) {
      timeline_->RecordFailureLocked(ordering_.id);
      for (const Follower& follower : followers) {
        if (follower.inherits_failure) follower.operation->FailLocked(FailedBefore(ordering_.id));
      }
    }
  }
  Conclude(outcome);
  place_ = {};
  std::exchange(done_, nullptr)(std::move(outcome));
  for (const Follower& follower : followers) {
    if (!follower.released) follower.operation->Release();
  }
}

}  // namespace kiln::schedule
