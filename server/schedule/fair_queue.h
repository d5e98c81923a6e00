// Work that waits for a device, handed out so that tenants get time in proportion to their weights.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "server/cache/brief_mutex.h"

namespace kiln::schedule {

// Whether `ready` came true in time.
bool YieldUntil(std::chrono::microseconds time, const auto& ready) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (!ready() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
  return ready();
}

// Whose work it is. The pointers serve only as names.
struct Share {
  const void* tenant = nullptr;
  const void* session = nullptr;
  double weight = 1;
};

// Thread-safe. The tenant that has had the least weighted time goes next. Its sessions take turns,
// and each session's items keep their order. Idle time earns no credit.
template <typename Item>
class FairQueue {
 public:
  enum class End : bool { kBack, kFront };

  // A taker spins for `spin` before it sleeps.
  explicit FairQueue(std::chrono::microseconds spin) : spin_(spin) {}

  // `seconds` is charged when the item is taken. An unfinished item comes back at the front.
  void Push(const Share& share, Item item, double seconds, End end = End::kBack) {
    std::unique_lock lock(mutex_);
    Flow& flow = FlowOf(share);
    if (flow.sessions.empty()) {
      flow.used = std::max(flow.used, now_);
      active_.push_back(&flow);
    }
    auto session = std::ranges::find(flow.sessions, share.session, &Waiting::session);
    if (session == flow.sessions.end()) {
      if (spare_.empty()) spare_.emplace_back();
      session = spare_.begin();
      session->session = share.session;
      flow.sessions.splice(flow.sessions.end(), spare_, session);
    }
    auto& items = session->items;
    items.insert(end == End::kBack ? items.end() : items.begin(),
                 {std::move(item), seconds / share.weight});
    ++size_;
    WakeIfNeeded(lock);
  }

  // Corrects what Push charged, once the real time is known.
  void Charge(const Share& share, double seconds) {
    const std::lock_guard lock(mutex_);
    FlowOf(share).used += seconds / share.weight;
  }

  std::optional<Item> TryPop() {
    if (size_ == 0) return std::nullopt;
    const std::lock_guard lock(mutex_);
    if (size_ == 0) return std::nullopt;
    return Next();
  }

  // Waits for an item. Nothing once the queue is closed and empty.
  std::optional<Item> Pop() {
    std::unique_lock lock(mutex_);
    while (size_ == 0) {
      if (closed_) return std::nullopt;
      if (Spin(lock)) continue;
      ++sleepers_;
      if (size_ == 0 && !closed_) arrival_.wait(lock);
      --sleepers_;
    }
    Item item = Next();
    WakeIfNeeded(lock);
    return item;
  }

  bool empty() const { return size_ == 0; }

  void Close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    arrival_.notify_all();
  }

 private:
  struct Waiting {
    const void* session = nullptr;
    std::deque<std::pair<Item, double>> items;
  };
  struct Flow {
    // Weighted seconds.
    double used = 0;
    std::list<Waiting> sessions;
  };

  Flow& FlowOf(const Share& share) {
    if (flows_.size() >= sweep_at_) {
      absl::erase_if(flows_, [&](const auto& entry) {
        return entry.second->sessions.empty() && entry.second->used <= now_ + kForgivenSeconds;
      });
      sweep_at_ = 2 * flows_.size() + kFirstSweep;
    }
    std::unique_ptr<Flow>& flow = flows_[share.tenant];
    if (!flow) flow = std::make_unique<Flow>(Flow{now_});
    return *flow;
  }

  Item Next() {
    const auto place = std::ranges::min_element(active_, {}, &Flow::used);
    Flow& flow = **place;
    const auto session = flow.sessions.begin();
    auto [item, cost] = std::move(session->items.front());
    session->items.pop_front();
    now_ = std::max(now_, flow.used);
    flow.used += cost;
    // Emptied lists are reused, as making a deque allocates.
    auto& next_home = session->items.empty() ? spare_ : flow.sessions;
    next_home.splice(next_home.end(), flow.sessions, session);
    if (flow.sessions.empty()) active_.erase(place);
    --size_;
    return std::move(item);
  }

  void WakeIfNeeded(std::unique_lock<cache::BriefMutex>& lock) {
    const bool wake = size_ > 0 && spinners_ == 0 && sleepers_ > 0;
    lock.unlock();
    if (wake) arrival_.notify_one();
  }

  // Whether something arrived in time.
  bool Spin(std::unique_lock<cache::BriefMutex>& lock) {
    ++spinners_;
    lock.unlock();
    const bool arrived = YieldUntil(spin_, [&] { return size_ > 0; });
    lock.lock();
    --spinners_;
    return arrived;
  }

  static constexpr size_t kFirstSweep = 1024;
  static constexpr double kForgivenSeconds = 0.1;
  const std::chrono::microseconds spin_;
  cache::BriefMutex mutex_;
  std::condition_variable_any arrival_;
  absl::flat_hash_map<const void*, std::unique_ptr<Flow>> flows_;
  std::vector<Flow*> active_;
  std::list<Waiting> spare_;
  std::atomic<int64_t> size_ = 0;
  double now_ = 0;
  size_t sweep_at_ = kFirstSweep;
  int spinners_ = 0;
  int sleepers_ = 0;
  bool closed_ = false;
};

}  // namespace kiln::schedule
