#include "server/schedule/watchdog.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace kiln::schedule {

void Watchdog::Watch::Arm(double estimated_seconds) {
  constexpr double kSlack = 100;
  constexpr double kLongestSeconds = 1e6;
  const std::chrono::duration<double> grace(std::min(kSlack * estimated_seconds, kLongestSeconds));
  due_.store(Clock::now() + limit_ + std::chrono::duration_cast<Clock::duration>(grace),
             std::memory_order_relaxed);
}

Watchdog::Watchdog(Clock::duration limit, std::function<void(const std::string&)> on_hang,
                   std::function<void()> chores)
    : limit_(limit),
      on_hang_(std::move(on_hang)),
      chores_(std::move(chores)),
      thread_([this](const std::stop_token& stop) { Patrol(stop); }) {}

Watchdog::Watch& Watchdog::NewWatch(std::string device) {
  const std::lock_guard lock(mutex_);
  return watches_.emplace_back(std::move(device), limit_);
}

void Watchdog::Patrol(const std::stop_token& stop) {
  const auto period = std::clamp<Clock::duration>(limit_ / 2, std::chrono::milliseconds(100),
                                                  std::chrono::seconds(5));
  std::condition_variable_any sleeper;
  std::unique_lock lock(mutex_);
  while (!sleeper.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
    bool busy = false;
    for (const Watch& watch : watches_) {
      const Clock::time_point due = watch.due_;
      busy |= due < Clock::now() + limit_ / 2;
      if (due < Clock::now()) on_hang_(fmt::format("{} has stopped finishing work", watch.device_));
    }
    // A chore may wait for the driver, and must not keep the patrol from a device that looks stuck.
    if (!busy) chores_();
  }
}

}  // namespace kiln::schedule
