#include "server/auth/rate_limiter.h"

#include <fmt/core.h>

#include <algorithm>

namespace kiln::auth {

constexpr auto kBurst = std::chrono::seconds(1);

RateLimiter::RateLimiter(double calls_per_second) : calls_per_second_(calls_per_second) {}

absl::Status RateLimiter::Admit(const std::string& tenant, Clock::time_point now) {
  if (calls_per_second_ <= 0) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  if (now - swept_at_ > kBurst) {
    std::erase_if(busy_until_, [&](const auto& entry) { return entry.second <= now; });
    swept_at_ = now;
  }
  Clock::time_point& busy_until = busy_until_[tenant];
  if (busy_until >= now + kBurst) {
    return absl::ResourceExhaustedError(
        fmt::format("rate: {} is over its limit of {} calls a second", tenant, calls_per_second_));
  }
  const std::chrono::duration<double> spacing(1 / calls_per_second_);
  busy_until = std::max(busy_until, now) + std::chrono::ceil<Clock::duration>(spacing);
  return absl::OkStatus();
}

}  // namespace kiln::auth
