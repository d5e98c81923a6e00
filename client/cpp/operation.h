// A job or transfer, from its first attempt to its result.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "client/cpp/core.h"

namespace kiln::client {

struct Attempt {
  std::shared_ptr<Link> link;
  std::shared_ptr<Exchange> exchange;
  // After success: copies the results to the caller's memory. Empty if they are there already.
  std::function<void()> finish;
  // After that: it may still throw.
  std::function<void()> check;
  // What must last until the request is done.
  std::shared_ptr<const void> held;
  // It may be repeated even if it has partly run.
  bool repeatable = false;
  int64_t bytes_sent = 0;
  int64_t bytes_total = 0;
};

// Thread-safe.
class Operation {
 public:
  struct Options {
    bool uses_host_memory = false;
    // Those die with their session, so there is no point in trying again.
    bool uses_buffers = false;
    Progress progress;
  };

  // Sends the request before it returns. It keeps errors for Get.
  Operation(Core& core, Options options, std::function<Attempt()> start);
  ~Operation();

  bool Wait(Clock::time_point deadline);
  void Get();
  void Cancel();
  // The id by which a later request on `link` can follow this one, or none if it must call Get.
  std::optional<uint64_t> IdForDependant(const Link& link);

 private:
  void Start();
  bool AwaitAttempt(Clock::time_point deadline);
  // Ends the operation, unless it is to be tried again.
  void Fail(const Failure& failure);
  void End(std::optional<Error> error);
  void CheckNotInherited() const;

  const std::shared_ptr<Core> core_;
  Options options_;
  std::function<Attempt()> start_;
  // Held by the thread that drives the operation.
  std::timed_mutex wait_mutex_;
  Retrier retrier_;
  std::optional<Error> error_;
  bool lost_session_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> observed_ = false;
  std::atomic<bool> cancelled_ = false;
  // A dependant may have overwritten its inputs.
  std::atomic<bool> has_dependants_ = false;
  // Changes to `attempt_` hold this too.
  std::mutex attempt_mutex_;
  Attempt attempt_;
};

// The error for an operation on a buffer whose session has ended.
struct BufferGone : Error {
  BufferGone();
};

// Reaches inside the public handles.
struct Access {
  static const auto& Of(const Future& future) { return future.operation_; }
  static const auto& Of(const Buffer& buffer) { return buffer.state_; }
  static Future MakeFuture(Core& core, std::shared_ptr<Operation> operation) {
    core.Track(operation);
    Future future;
    future.operation_ = std::move(operation);
    return future;
  }
  template <typename Public, typename State>
  static Public Make(std::shared_ptr<State> state) {
    Public handle;
    handle.state_ = std::move(state);
    return handle;
  }
};

}  // namespace kiln::client
