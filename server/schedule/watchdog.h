// Notices a device that has stopped finishing work, and does the engine's periodic chores.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace kiln::schedule {

// Thread-safe.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  // One worker's promise to be back from the device in time.
  class Watch {
   public:
    Watch(std::string device, Clock::duration limit) : device_(std::move(device)), limit_(limit) {}
    // The limit grows with the work, which may be one launch of minutes on a CPU.
    void Arm(double estimated_seconds);
    void Disarm() { due_.store(Clock::time_point::max(), std::memory_order_relaxed); }

   private:
    friend class Watchdog;
    const std::string device_;
    const Clock::duration limit_;
    std::atomic<Clock::time_point> due_ = Clock::time_point::max();
  };

  Watchdog(Clock::duration limit, std::function<void(const std::string&)> on_hang,
           std::function<void()> chores);

  // It lasts as long as the watchdog.
  Watch& NewWatch(std::string device);

 private:
  void Patrol(const std::stop_token& stop);

  const Clock::duration limit_;
  const std::function<void(const std::string&)> on_hang_;
  const std::function<void()> chores_;
  std::mutex mutex_;
  std::deque<Watch> watches_;
  std::jthread thread_;
};

}  // namespace kiln::schedule
