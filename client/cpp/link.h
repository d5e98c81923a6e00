// One stream of requests and responses, with no thread of its own: whoever waits reads for all.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "kiln/error.h"
#include "kiln/v1/kiln.pb.h"
#include "proto/payload.h"

namespace kiln::client {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point kNever = Clock::time_point::max();

// An error, with what it says about trying again.
class Failure : public Error {
 public:
  enum class Kind : uint8_t {
    kAnswer,      // the daemon's verdict
    kRefused,     // the daemon is stopping and did nothing, so it is safe to repeat
    kNotStarted,  // it never reached a daemon, so likewise
    kLost,        // the connection broke, and the request may have run
  };
  Failure(Kind kind, Code code, const std::string& message) : Error(code, message), kind(kind) {}
  static Failure Answer(int code, const std::string& message, bool draining);
  // The connection or the device is lost, and with it every buffer.
  bool EndsSession() const { return code() == Code::kUnavailable && kind != Kind::kRefused; }
  Kind kind;
};

// A request in flight. The link writes to it until `done`.
struct Exchange {
  uint64_t id = 0;
  std::atomic<bool> done = false;
  std::optional<Failure> failure;
  v1::Response response;
  wire::Sink output;
  std::atomic<int64_t> bytes_received = 0;
  // Touch these only in a predicate of Link::WaitUntil.
  std::vector<v1::VariantTiming> timings;
  // Where the request ends in a ring, or 0.
  std::atomic<uint64_t> position = 0;
};

// Thread-safe.
class Link {
 public:
  struct Extras {
    wire::Payload data;
    std::span<const int> descriptors;
    // Hears how much of `data` is sent, between chunks.
    std::function<void(int64_t)> on_sent;
  };

  virtual ~Link() = default;

  // Gives the request an id. Failure shows in the exchange.
  void Send(v1::Request& request, const std::shared_ptr<Exchange>& exchange, const Extras& extras);
  std::shared_ptr<Exchange> Send(v1::Request& request, const Extras& extras = {{}, {}, {}});
  // `ready` runs under the link's lock.
  bool WaitUntil(absl::FunctionRef<bool()> ready, Clock::time_point deadline = kNever);
  // These two throw the request's Failure.
  void Await(const Exchange& exchange);
  v1::Response Ask(v1::Request request, std::span<const int> descriptors = {});

  bool broken() const { return broken_; }

 protected:
  explicit Link(size_t capacity) : capacity_(capacity) {}

  // On one thread at a time. If it fails, Pump must come to call Break.
  virtual bool Write(const v1::Request& request, const wire::Payload& data,
                     std::span<const int> descriptors, Exchange& exchange) = 0;
  // On one thread at a time. Reads something, and returns whether it did.
  virtual bool Pump(Clock::time_point deadline) = 0;
  virtual bool NeverStarted(const Exchange& /*exchange*/) const { return false; }

  // These are for Pump. Deliver may move from `response`.
  void Deliver(v1::Response& response, const wire::Payload& data);
  void Complete(uint64_t id, const std::optional<Failure>& failure);
  void Break(const Failure& failure);

 private:
  const size_t capacity_;
  std::mutex write_mutex_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool pumping_ = false;
  std::atomic<bool> broken_ = false;
  std::optional<Failure> breakage_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<Exchange>> pending_;
};

}  // namespace kiln::client
