// Brief waits that cost less than sleeping.
#pragma once

#include <sys/resource.h>

#include <chrono>
#include <cstdint>
#include <thread>

namespace kiln::local {

// Whether `ready` came true in time. It yields throughout, as the thread that it waits for may need
// this core. Beside busy programs each yield gives away a whole time slice, whereas a sleeper is
// woken at once. So a thread that meets two such yields does not spin for a while.
template <typename Ready>
bool SpinUntil(std::chrono::nanoseconds time, const Ready& ready) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kSlice{1};
  constexpr std::chrono::milliseconds kLately{30};
  constexpr std::chrono::milliseconds kPause{300};
  thread_local Clock::time_point paused_until;

  if (ready()) return true;
  auto now = Clock::now();
  for (const auto end = now + time; now < end && now >= paused_until; now = Clock::now()) {
    std::this_thread::yield();
    if (const auto back = Clock::now(); back - now > kSlice) {
      paused_until = now - paused_until < kLately ? back + kPause : back;
    }
    if (ready()) return true;
  }
  return false;
}

// Waking from sleep takes up to 0.1 ms, which matters for waits up to about this long.
inline constexpr std::chrono::nanoseconds kLongSpin = std::chrono::milliseconds(3);

// Like SpinUntil, but it ends as soon as another thread has wanted this core.
template <typename Ready>
bool SpinWhileAlone(std::chrono::nanoseconds time, const Ready& ready) {
  constexpr std::chrono::microseconds kLook{25};
  const auto displacements = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
  };
  if (time.count() <= 0) return false;
  for (const auto before = displacements(); time.count() > 0; time -= kLook) {
    if (SpinUntil(kLook, ready)) return true;
    if (displacements() != before) break;
  }
  return false;
}

// Spins only while that pays. Where waits are long, as they are in a crowd, it would only take
// cores from those who do the work. For one thread at a time.
class Spinner {
 public:
  static constexpr std::chrono::nanoseconds kTime = std::chrono::microseconds(100);

  // After kTime it goes on for `longer`, if it has the core to itself.
  template <typename Ready>
  bool Until(const Ready& ready, std::chrono::nanoseconds longer = {}) {
    constexpr uint32_t kMostMisses = 4;
    constexpr uint32_t kRetryInterval = 32;
    const bool spins = misses_ < kMostMisses || misses_ % kRetryInterval == 0;
    const bool hit = spins && (SpinUntil(kTime, ready) || SpinWhileAlone(longer, ready));
    misses_ = hit ? 0 : misses_ + 1;
    return hit;
  }

 private:
  uint32_t misses_ = 0;
};

}  // namespace kiln::local
