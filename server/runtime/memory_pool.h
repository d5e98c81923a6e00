// Device memory, kept for reuse because a fresh buffer costs about 100 µs.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "kernels/core/device_spec.h"
#include "kernels/core/status.h"

namespace kiln::runtime {

struct Block;
struct Context;

// Thread-safe. It must outlive its blocks.
class MemoryPool {
 public:
  MemoryPool(const Context& context, const DeviceSpec& spec);
  ~MemoryPool();

  // The contents are whatever the last user left. Let go of it only when the device is done with
  // it.
  absl::StatusOr<std::shared_ptr<Block>> Take(int64_t bytes);
  // Gives blocks that have been unused for this long back to the driver.
  void Trim(std::chrono::steady_clock::duration unused_for);

  int64_t allocated_bytes() const;
  int64_t used_bytes() const;

 private:
  struct Unused {
    std::unique_ptr<Block> block;
    std::chrono::steady_clock::time_point since;
  };
  std::shared_ptr<Block> Lend(std::unique_ptr<Block> block);

  const Context& context_;
  const DeviceSpec& spec_;
  mutable std::mutex mutex_;
  std::multimap<int64_t, Unused> unused_;
  int64_t allocated_bytes_ = 0;
  int64_t used_bytes_ = 0;
};

}  // namespace kiln::runtime
