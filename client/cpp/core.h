// What a client holds in one process.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/cpp/connection.h"
#include "client/cpp/fork.h"
#include "kiln/client.h"

namespace kiln::client {

// Thread-safe. Its calls try once, and throw a Failure that says whether to try again.
class Core : public std::enable_shared_from_this<Core> {
 public:
  explicit Core(ClientOptions options) : options(std::move(options)) {}

  bool IsInherited() const;
  // Whether a daemon has ever been reached, so that one is worth waiting for.
  bool has_connected() const { return has_connected_; }

  // Opens a new one if the last is broken.
  std::shared_ptr<Connection> Session();
  // Null if the daemon is remote.
  std::shared_ptr<Connection> LocalSession();
  // For requests that need no session. With several replicas, each call gives the next one's.
  std::shared_ptr<Link> AnyLink(bool exclusive = false);
  // Keeps a link that failed from being handed out again.
  void Avoid(const Link& link);

  // Remembers an operation for Synchronize.
  void Track(const std::shared_ptr<Operation>& operation);
  // Takes over a request whose future was dropped.
  void Adopt(std::shared_ptr<Link> link, std::shared_ptr<Exchange> exchange);
  void NoteDroppedError(const Error& error, bool with_session);
  // Throws the first error of a dropped future that has ended, once. Those that were lost with
  // their session cannot spoil a buffer that is still there, and are left to Synchronize.
  void ThrowDroppedError();
  void Synchronize();

  // What jobs do with their operands, by all that decides it.
  std::shared_ptr<const v1::Description> FindUses(const std::string& key);
  void StoreUses(const std::string& key, std::shared_ptr<const v1::Description> uses);

  const ClientOptions options;
  // The caller's shared arrays, which outlast connections.
  Arena arrays{{.kept_bytes = 0, .for_children = true}};

 private:
  struct Adopted {
    std::shared_ptr<Link> link;
    std::shared_ptr<Exchange> exchange;
  };

  bool Reap(const Adopted& adopted);

  const uint64_t born_ = Generation();
  TokenSource tokens_{options};
  Dialer dialer_{options};
  std::atomic<bool> has_connected_ = false;

  std::mutex connect_mutex_;
  std::shared_ptr<Connection> session_;
  // Set while the address has proved unable to share memory.
  bool tunnelled_ = false;

  std::mutex mutex_;
  // A stream is reused while new ones keep reaching the same replica.
  std::shared_ptr<Link> reused_;
  std::string reused_token_;
  std::string last_peer_;
  Clock::time_point same_peer_since_;
  Clock::time_point reuse_until_;
  int same_peer_count_ = 0;

  std::vector<std::weak_ptr<Operation>> tracked_;
  std::deque<Adopted> adopted_;
  std::optional<Error> dropped_error_;
  bool dropped_with_session_ = false;
  std::unordered_map<std::string, std::shared_ptr<const v1::Description>> uses_;
};

// A client's core in whichever process asks. Thread-safe.
class Handle {
 public:
  explicit Handle(ClientOptions options);
  const ClientOptions& options() const { return options_; }
  Core& core();

 private:
  const ClientOptions options_;
  std::shared_ptr<Core> owner_;
  std::atomic<Core*> core_;
};

// Decides whether to try again after each failure of one request, and waits before it.
class Retrier {
 public:
  explicit Retrier(const Core& core) : core_(core) {}
  bool Again(const Failure& failure, bool repeatable);

 private:
  const Core& core_;
  std::optional<Clock::time_point> give_up_at_;
  std::chrono::milliseconds pause_{0};
  int losses_ = 0;
  bool lost_device_ = false;
  bool may_have_hung_ = false;
  Clock::time_point tried_at_ = Clock::now();
};

// For requests that are always safe to repeat.
template <typename Attempt>
auto Retrying(const Core& core, const Attempt& attempt) {
  for (Retrier retrier(core);;) {
    try {
      return attempt();
    } catch (const Failure& failure) {
      if (!retrier.Again(failure, true)) throw;
    }
  }
}

// One try of a request that needs no session.
v1::Response AskAny(Core& core, const v1::Request& request);

}  // namespace kiln::client
