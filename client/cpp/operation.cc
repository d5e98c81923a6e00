#include "client/cpp/operation.h"

namespace kiln::client {

BufferGone::BufferGone()
    : Error(Code::kFailedPrecondition,
            "buffer: it is gone, as the session that held it has ended (the daemon stopped, the "
            "connection broke, or this process is a forked child)") {}

Operation::Operation(Core& core, Options options, std::function<Attempt()> start)
    : core_(core.shared_from_this()),
      options_(std::move(options)),
      start_(std::move(start)),
      retrier_(core) {
  Start();
}

Operation::~Operation() {
  if (!ended_ && !options_.uses_host_memory) {
    core_->Adopt(attempt_.link, attempt_.exchange);
    return;
  }
  options_.progress = nullptr;
  Wait(kNever);
  if (error_ && !observed_) core_->NoteDroppedError(*error_, lost_session_);
}

void Operation::Start() {
  while (!ended_) {
    try {
      Attempt attempt = start_();
      // Repeating it now keeps it ahead of later requests.
      if (attempt.exchange->done && attempt.exchange->failure) {
        std::unique_lock lock(attempt_mutex_);
        std::swap(attempt_, attempt);
        lock.unlock();
        Fail(*attempt_.exchange->failure);
        continue;
      }
      const std::lock_guard lock(attempt_mutex_);
      std::swap(attempt_, attempt);
      return;
    } catch (const Failure& failure) {
      // Only preparations have failed.
      attempt_.repeatable = true;
      Fail(failure);
    } catch (const BufferGone& error) {
      lost_session_ = true;
      End(error);
    } catch (const Error& error) {
      End(error);
    }
  }
}

void Operation::Fail(const Failure& failure) {
  if (attempt_.link && failure.code() == Code::kUnavailable) core_->Avoid(*attempt_.link);
  if (options_.uses_buffers) {
    lost_session_ = failure.EndsSession();
    const bool says_why = !lost_session_ || failure.kind == Failure::Kind::kAnswer;
    return End(says_why ? Error(failure) : Error(BufferGone()));
  }
  if (cancelled_ || !retrier_.Again(failure, attempt_.repeatable && !has_dependants_)) End(failure);
}

void Operation::End(std::optional<Error> error) {
  error_ = std::move(error);
  Attempt last;
  {
    const std::lock_guard lock(attempt_mutex_);
    std::swap(last, attempt_);
    ended_ = true;
  }
  start_ = nullptr;
}

bool Operation::AwaitAttempt(Clock::time_point deadline) {
  const Exchange& exchange = *attempt_.exchange;
  if (!options_.progress)
    return attempt_.link->WaitUntil([&] { return exchange.done.load(); }, deadline);
  for (int64_t seen = 0; !exchange.done;) {
    if (!attempt_.link->WaitUntil([&] { return exchange.done || exchange.bytes_received > seen; },
                                  deadline)) {
      return false;
    }
    seen = exchange.bytes_received;
    if (!exchange.done) options_.progress(attempt_.bytes_sent + seen, attempt_.bytes_total);
  }
  return true;
}

void Operation::CheckNotInherited() const {
  if (!core_->IsInherited()) return;
  throw Error(Code::kFailedPrecondition, "future: it belongs to the parent of this process");
}

bool Operation::Wait(Clock::time_point deadline) {
  if (ended_) return true;
  CheckNotInherited();
  std::unique_lock lock(wait_mutex_, std::defer_lock);
  if (deadline == kNever) {
    lock.lock();
  } else if (!lock.try_lock_until(deadline)) {
    return ended_;
  }
  while (!ended_) {
    if (!AwaitAttempt(deadline)) return false;
    if (attempt_.exchange->failure) {
      Fail(*attempt_.exchange->failure);
      Start();
      continue;
    }
    const int64_t total = attempt_.bytes_total;
    try {
      if (attempt_.finish) attempt_.finish();
      if (attempt_.check) attempt_.check();
      End(std::nullopt);
    } catch (const Error& error) {
      End(error);
    }
    if (options_.progress && !error_) options_.progress(total, total);
  }
  return true;
}

void Operation::Get() {
  Wait(kNever);
  observed_ = true;
  if (error_) throw Error(*error_);
}

void Operation::Cancel() {
  if (ended_) return;
  CheckNotInherited();
  cancelled_ = true;
  std::unique_lock lock(attempt_mutex_);
  if (ended_) return;
  const auto link = attempt_.link;
  v1::Request request;
  request.mutable_cancel()->set_id(attempt_.exchange->id);
  lock.unlock();
  Connection::Release(*link, request);
}

std::optional<uint64_t> Operation::IdForDependant(const Link& link) {
  if (ended_) return std::nullopt;
  CheckNotInherited();
  const std::lock_guard lock(attempt_mutex_);
  if (attempt_.link.get() != &link || attempt_.finish || attempt_.exchange->done)
    return std::nullopt;
  has_dependants_ = true;
  return attempt_.exchange->id;
}

}  // namespace kiln::client

namespace kiln {

void Future::Get() const {
  if (operation_) operation_->Get();
}

bool Future::WaitFor(std::chrono::nanoseconds time) const {
  constexpr std::chrono::years kForEver{100};
  return !operation_ ||
         operation_->Wait(time > kForEver ? client::kNever : client::Clock::now() + time);
}

void Future::Cancel() const {
  if (operation_) operation_->Cancel();
}

}  // namespace kiln
