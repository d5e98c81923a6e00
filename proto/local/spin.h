// Brief waits that cost less than sleeping.
#pragma once

#include <chrono>
#include <cstdint>
#include <thread>

namespace kiln::local {

// Whether `ready` came true in time. It yields throughout, as the thread that it waits for may need
// this core.
template <typename Ready>
bool SpinUntil(std::chrono::nanoseconds time, const Ready& ready) {
  if (ready()) return true;
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) {
    std::this_thread::yield();
    if (ready()) return true;
  }
  return false;
}

// Spins only while that pays. Where waits are long, as they are in a crowd, it would only take
// cores from those who do the work. For one thread at a time.
class Spinner {
 public:
  static constexpr std::chrono::nanoseconds kTime = std::chrono::microseconds(100);

  template <typename Ready>
  bool Until(const Ready& ready) {
    constexpr uint32_t kMostMisses = 4;
    constexpr uint32_t kRetryInterval = 32;
    const bool spins = misses_ < kMostMisses || misses_ % kRetryInterval == 0;
    const auto start = std::chrono::steady_clock::now();
    const bool hit = spins && SpinUntil(kTime, ready);
    // On a busy core one yield can outlast the whole time.
    misses_ = hit && std::chrono::steady_clock::now() - start < 2 * kTime ? 0 : misses_ + 1;
    return hit;
  }

 private:
  uint32_t misses_ = 0;
};

}  // namespace kiln::local
