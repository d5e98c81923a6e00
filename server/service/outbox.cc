#include "server/service/outbox.h"

#include "proto/local/spin.h"

namespace kiln::service {
namespace {

using namespace std::chrono_literals;

// Past either of these a stream is not read.
constexpr int64_t kMaxUnanswered = 1024;
constexpr int64_t kMaxBytes = int64_t{64} << 20;
// A reply up to this size fits the socket's buffer, so sending it does not keep the reader waiting.
constexpr int64_t kQuickBytes = int64_t{128} << 10;
constexpr auto kQuickTime = 80us;

}  // namespace

Reply::Reply(uint64_t id, const absl::Status& status) {
  response.set_id(id);
  SetStatus(status);
}

void Reply::SetStatus(const absl::Status& status) {
  if (status.ok()) return;
  data.clear();
  v1::Error* error = response.mutable_error();
  error->set_code(static_cast<int>(status.code()));
  error->set_message(std::string(status.message()));
  error->set_draining(IsDraining(status));
}

void Outbox::Expect() {
  ++backend_.unanswered;
  const Lock lock(mutex_);
  held_ = ++unanswered_ == 1;
}

void Outbox::Charge(int64_t bytes) {
  const Lock lock(mutex_);
  bytes_ += bytes;
}

void Outbox::Flush() {
  Lock lock(mutex_);
  if (held_ && bytes_ <= kQuickBytes) {
    lock.unlock();
    local::SpinUntil(kQuickTime, [&] { return has_reply_.load(); });
    lock.lock();
    if (!replies_.empty()) SendFirst(lock);
  }
  held_ = false;
  if (unanswered_ > 0 && !writer_.joinable()) writer_ = std::thread([this] { WriteUntilClosed(); });
  if (!replies_.empty()) posted_.notify_one();
}

void Outbox::Post(Reply reply) {
  Lock lock(mutex_);
  if (closed_) return Settle(reply);
  replies_.push_back(std::move(reply));
  const bool wake = !held_;
  lock.unlock();
  // Only now, or the thread that spins on it would find the lock taken, and sleep.
  has_reply_ = true;
  if (wake) posted_.notify_one();
}

void Outbox::Settle(const Reply& reply) {
  if (reply.response.more()) return;
  --unanswered_;
  bytes_ -= reply.bytes;
  --backend_.unanswered;
  settled_.notify_all();
}

void Outbox::SendFirst(Lock& lock) {
  Reply reply = std::move(replies_.front());
  replies_.pop_front();
  has_reply_ = !replies_.empty();
  lock.unlock();
  const bool more = reply.response.more();
  wire::ForEachChunk(reply.data, [&](const wire::Payload& chunk, bool last) {
    reply.response.set_more(more || !last);
    return peer_.Send(reply.response, chunk, reply.owner);
  });
  reply.response.set_more(more);
  reply.owner.reset();
  lock.lock();
  Settle(reply);
}

void Outbox::WriteUntilClosed() {
  Lock lock(mutex_);
  while (true) {
    posted_.wait(lock, [&] { return closed_ || (!held_ && !replies_.empty()); });
    if (closed_) return;
    SendFirst(lock);
  }
}

template <typename Ready>
bool Outbox::Await(const Ready& ready) {
  Lock lock(mutex_);
  while (!settled_.wait_for(lock, 50ms, ready)) {
    lock.unlock();
    if (peer_.IsGone()) return false;
    lock.lock();
  }
  return true;
}

bool Outbox::AwaitRoom() {
  return Await([&] { return unanswered_ < kMaxUnanswered && bytes_ < kMaxBytes; });
}

bool Outbox::AwaitEmpty() {
  return Await([&] { return unanswered_ == 0; });
}

void Outbox::Close() {
  Lock lock(mutex_);
  closed_ = true;
  const std::deque<Reply> dropped = std::move(replies_);
  for (const Reply& reply : dropped) Settle(reply);
  lock.unlock();
  posted_.notify_one();
  if (writer_.joinable()) writer_.join();
}

}  // namespace kiln::service
