// Bounds each tenant's calls a second.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <mutex>
#include <string>
#include <unordered_map>

namespace kiln::auth {

// Thread-safe. Its memory follows the tenants of the last second or two.
class RateLimiter {
 public:
  using Clock = std::chrono::steady_clock;

  // A tenant may make a second's calls at once. 0: no limit.
  explicit RateLimiter(double calls_per_second);

  // RESOURCE_EXHAUSTED past the rate. A refused call is not counted.
  absl::Status Admit(const std::string& tenant, Clock::time_point now = Clock::now());

 private:
  const double calls_per_second_;
  std::mutex mutex_;
  // When each tenant's calls so far would be over, had they been evenly spaced.
  std::unordered_map<std::string, Clock::time_point> busy_until_;
  Clock::time_point swept_at_;
};

}  // namespace kiln::auth
