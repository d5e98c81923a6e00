#include "client/cpp/link.h"

#include "proto/local/socket.h"

namespace kiln::client {
namespace {

// The streams of one session must not repeat each other's ids.
std::atomic<uint64_t> last_id = 0;

}  // namespace

Failure Failure::Answer(int code, const std::string& message, bool draining) {
  const bool known = code > 0 && code <= static_cast<int>(Code::kUnauthenticated);
  return {draining ? Kind::kRefused : Kind::kAnswer,
          known ? static_cast<Code>(code) : Code::kUnknown, message};
}

void Link::Send(v1::Request& request, const std::shared_ptr<Exchange>& exchange,
                const Extras& extras) {
  const std::lock_guard writing(write_mutex_);
  request.set_id(exchange->id = ++last_id);
  if (request.ByteSizeLong() > local::kMaxMessageBytes - 2 * wire::kChunkBytes) {
    throw Error(Code::kInvalidArgument, "request: its lists pass the limit of 30 MiB");
  }
  WaitUntil([&] {
    if (breakage_) {
      exchange->failure = breakage_;
      if (breakage_->kind == Failure::Kind::kLost)
        exchange->failure->kind = Failure::Kind::kNotStarted;
      return exchange->done = true;
    }
    return pending_.size() < capacity_ && pending_.emplace(exchange->id, exchange).second;
  });
  if (exchange->done) return;
  if (extras.data.empty()) {
    Write(request, {}, extras.descriptors, *exchange);
    return;
  }
  const v1::Request continuation;
  int64_t sent = 0;
  wire::ForEachChunk(extras.data, [&](const wire::Payload& chunk, bool /*last*/) {
    if (sent > 0 && extras.on_sent) extras.on_sent(sent);
    const bool written = Write(sent == 0 ? request : continuation, chunk, {}, *exchange);
    sent += static_cast<int64_t>(wire::SizeOf(chunk));
    return written && !exchange->done;
  });
}

std::shared_ptr<Exchange> Link::Send(v1::Request& request, const Extras& extras) {
  auto exchange = std::make_shared<Exchange>();
  Send(request, exchange, extras);
  return exchange;
}

bool Link::WaitUntil(absl::FunctionRef<bool()> ready, Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  while (!ready()) {
    if (pumping_) {
      if (changed_.wait_until(lock, deadline) == std::cv_status::timeout) return ready();
      continue;
    }
    pumping_ = true;
    lock.unlock();
    const bool progressed = Pump(deadline);
    lock.lock();
    pumping_ = false;
    changed_.notify_all();
    if (!progressed && Clock::now() >= deadline) return ready();
  }
  return true;
}

void Link::Await(const Exchange& exchange) {
  WaitUntil([&] { return exchange.done.load(); });
  if (exchange.failure) throw Failure(*exchange.failure);
}

v1::Response Link::Ask(v1::Request request, std::span<const int> descriptors) {
  const auto exchange = Send(request, {.descriptors = descriptors});
  Await(*exchange);
  return std::move(exchange->response);
}

void Link::Deliver(v1::Response& response, const wire::Payload& data) {
  std::unique_lock lock(mutex_);
  const auto entry = pending_.find(response.id());
  if (entry == pending_.end()) return;
  Exchange& exchange = *entry->second;
  if (response.has_timing()) exchange.timings.push_back(response.timing());
  lock.unlock();

  const bool fits = exchange.output.Write(data);
  exchange.bytes_received += static_cast<int64_t>(wire::SizeOf(data));
  if (fits && response.more()) return;
  std::optional<Failure> failure;
  if (response.has_error()) {
    const v1::Error& error = response.error();
    failure = Failure::Answer(error.code(), error.message(), error.draining());
  } else if (!fits || exchange.output.missing() > 0) {
    failure.emplace(Failure::Kind::kAnswer, Code::kDataLoss,
                    "the daemon sent a wrong amount of data");
  }
  exchange.response = std::move(response);
  Complete(exchange.id, failure);
}

void Link::Complete(uint64_t id, const std::optional<Failure>& failure) {
  const std::lock_guard lock(mutex_);
  const auto entry = pending_.extract(id);
  if (entry.empty()) return;
  entry.mapped()->failure = failure;
  entry.mapped()->done = true;
}

void Link::Break(const Failure& failure) {
  const std::lock_guard lock(mutex_);
  breakage_ = failure;
  broken_ = true;
  for (const auto& [id, exchange] : pending_) {
    exchange->failure = failure;
    if (NeverStarted(*exchange)) exchange->failure->kind = Failure::Kind::kNotStarted;
    exchange->done = true;
  }
  pending_.clear();
}

}  // namespace kiln::client
