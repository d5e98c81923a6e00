// A cache in memory that makes each value once, however many threads ask for it at a time.
#pragma once

#include <absl/container/node_hash_map.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "server/cache/brief_mutex.h"

namespace kiln::cache {

// Thread-safe. It keeps recent values alive up to its capacity, and always the newest one unless
// the capacity is 0. A value that it has let go can be found for as long as anyone else holds it.
template <typename Key, typename Value>
class SingleFlightLru {
 public:
  using Pointer = std::shared_ptr<Value>;
  struct Charged {
    Pointer value;
    int64_t charge = 0;
  };

  explicit SingleFlightLru(int64_t capacity) : capacity_(capacity) {}

  // Null if the value is absent or still being made.
  Pointer Find(const Key& key) {
    Recent evicted;
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : Use(found->second, evicted);
  }

  // `make` returns a StatusOr<Charged> and must not throw. It runs without the lock. Its failure
  // reaches all who wait for it, and is not kept.
  template <typename Make>
  absl::StatusOr<Pointer> GetOrMake(const Key& key, Make&& make) {
    Recent evicted;
    std::unique_lock lock(mutex_);
    if (entries_.size() >= sweep_at_) SweepDead();
    Entry& entry = entries_[key];
    if (Pointer value = Use(entry, evicted)) return value;
    if (const auto flight = entry.flight; flight.valid()) {
      lock.unlock();
      return flight.get();
    }
    std::promise<absl::StatusOr<Pointer>> promise;
    entry.flight = promise.get_future().share();
    lock.unlock();
    const absl::StatusOr<Charged> made = std::forward<Make>(make)();
    lock.lock();
    entry.flight = {};
    absl::StatusOr<Pointer> result =
        made.ok() ? absl::StatusOr<Pointer>(made->value) : made.status();
    if (made.ok()) {
      entry.value = made->value;
      entry.charge = made->charge;
      Use(entry, evicted);
    }
    lock.unlock();
    promise.set_value(result);
    return result;
  }

  void Clear() {
    Recent evicted;
    const std::lock_guard lock(mutex_);
    evicted.swap(recent_);
    charge_ = 0;
    for (auto& [key, entry] : entries_) {
      entry.value.reset();
      entry.kept = false;
    }
  }

  // Of the values that the cache keeps alive.
  int64_t charge() const {
    const std::lock_guard lock(mutex_);
    return charge_;
  }

 private:
  struct Entry;
  // Newest first. Evicted values move to a list of the caller's, to be destroyed without the lock.
  using Recent = std::list<std::pair<Entry*, Pointer>>;
  struct Entry {
    std::weak_ptr<Value> value;
    int64_t charge = 0;
    bool kept = false;
    typename Recent::iterator position;
    std::shared_future<absl::StatusOr<Pointer>> flight;
  };

  Pointer Use(Entry& entry, Recent& evicted) {
    Pointer value = entry.value.lock();
    if (!value || capacity_ == 0) return value;
    if (entry.kept) {
      recent_.splice(recent_.begin(), recent_, entry.position);
      return value;
    }
    entry.position = recent_.emplace(recent_.begin(), &entry, value);
    entry.kept = true;
    charge_ += entry.charge;
    while (charge_ > capacity_ && recent_.size() > 1) {
      Entry& oldest = *recent_.back().first;
      oldest.kept = false;
      charge_ -= oldest.charge;
      evicted.splice(evicted.end(), recent_, oldest.position);
    }
    return value;
  }

  void SweepDead() {
    absl::erase_if(entries_, [](const auto& item) {
      return item.second.value.expired() && !item.second.flight.valid();
    });
    sweep_at_ = 2 * entries_.size() + kFirstSweep;
  }

  static constexpr size_t kFirstSweep = 64;
  const int64_t capacity_;
  mutable BriefMutex mutex_;
  absl::node_hash_map<Key, Entry> entries_;
  Recent recent_;
  int64_t charge_ = 0;
  size_t sweep_at_ = kFirstSweep;
};

}  // namespace kiln::cache
