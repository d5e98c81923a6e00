// Pinned host memory for inline data. A fresh mapping costs its page faults, and the device reaches
// it at a fifth of the speed.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "server/schedule/job.h"

namespace kiln::service {

// Thread-safe. It must outlive the blocks that it lends.
class BlockPool {
 public:
  // Keeps the memory pinned, and its owner alive, while the result is held.
  using Pin = std::function<std::shared_ptr<const void>(const schedule::HostMemory&)>;

  BlockPool(int64_t capacity_bytes, Pin pin);

  // Nothing if the pool has no room. It may hold the same tenant's earlier data. A thread gets
  // the blocks that it had before if it can, as its core's cache may still hold them.
  std::optional<schedule::HostMemory> Take(int64_t bytes, const std::string& tenant);

 private:
  using Clock = std::chrono::steady_clock;
  struct Block {
    schedule::HostMemory memory;
    std::string tenant;
    std::thread::id taker;
    Clock::time_point returned;
  };

  // A list of one block, which is empty if it is yet to be mapped; or of none.
  std::list<Block> Reserve(int64_t bytes, const std::string& tenant);
  void TrimUntil(const std::stop_token& stop);

  const int64_t capacity_bytes_;
  const Pin pin_;
  std::mutex mutex_;
  // The one that came back last is first.
  std::list<Block> idle_;
  int64_t bytes_ = 0;
  std::jthread trimmer_;
};

}  // namespace kiln::service
