// Carries a stream's responses from threads that must not block to a client that may be slow.
#pragma once

#include <absl/status/status.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "kiln/v1/kiln.pb.h"
#include "proto/payload.h"
#include "server/service/backend.h"

namespace kiln::service {

// The far end of a stream.
class Peer {
 public:
  virtual ~Peer() = default;
  // It may block. Called on one thread at a time.
  virtual bool Send(const v1::Response& response, const wire::Payload& data,
                    const std::shared_ptr<const void>& owner) = 0;
  virtual bool IsGone() = 0;
};

struct Reply {
  Reply() = default;
  explicit Reply(uint64_t id, const absl::Status& status = {});
  void SetStatus(const absl::Status& status);

  v1::Response response;
  wire::Payload data;
  std::shared_ptr<const void> owner;
  // What its request was charged.
  int64_t bytes = 0;
};

// Post is for any thread, and all else for the one that reads the stream.
class Outbox {
 public:
  Outbox(Backend& backend, Peer& peer) : backend_(backend), peer_(peer) {}

  // Before each request. It then needs one reply without `more`, which gives back what it is
  // charged. Replies are held until Flush.
  void Expect();
  void Charge(int64_t bytes);
  // After each request. It sends a quick lone reply itself, which saves waking a thread.
  void Flush();
  void Post(Reply reply);

  // These two return false if the peer is gone.
  bool AwaitRoom();
  bool AwaitEmpty();
  // Later replies are dropped, and the peer is not used again.
  void Close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  template <typename Ready>
  bool Await(const Ready& ready);
  void SendFirst(Lock& lock);
  void Settle(const Reply& reply);
  void WriteUntilClosed();

  Backend& backend_;
  Peer& peer_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable settled_;
  std::deque<Reply> replies_;
  std::atomic<bool> has_reply_ = false;
  int64_t unanswered_ = 0;
  int64_t bytes_ = 0;
  bool held_ = false;
  bool closed_ = false;
  std::thread writer_;
};

}  // namespace kiln::service
