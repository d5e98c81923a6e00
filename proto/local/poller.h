// The daemon's thread that takes requests from many rings.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "proto/local/memory.h"
#include "proto/local/ring.h"

namespace kiln::local {

// Thread-safe. It spins after each request and while answers are due, and otherwise sleeps.
class Poller {
 public:
  // Its calls come on the poller's thread, and must not block.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnRequest(std::string_view request) = 0;
    virtual void OnBroken() = 0;
  };

  // `chores` runs between sweeps, and the thread neither sleeps nor ends while it gives true.
  // Throws std::system_error.
  explicit Poller(bool (*chores)() = [] { return false; });
  ~Poller();

  // False if the doorbell is not like an eventfd. All three must last until Remove.
  bool Add(RingServer& ring, int doorbell, Listener& listener);
  // No call to the listener is running when this returns.
  void Remove(const RingServer& ring);

 private:
  struct Entry {
    RingServer* ring;
    int doorbell;
    Listener* listener;
  };

  void Run();
  bool Sweep();
  uint32_t Unanswered();
  void Sleep();
  std::unique_lock<std::mutex> LockFromOutside();

  bool (*const chores_)();
  Descriptor epoll_;
  Descriptor wake_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
  // A busy poller would otherwise take the mutex back at once.
  std::atomic<int> waiting_outside_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace kiln::local
