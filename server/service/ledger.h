// Bounds how much of one thing each tenant holds, and all of them together.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "kernels/core/status.h"

namespace kiln::service {

// Thread-safe. It must outlive its claims.
class Ledger {
 public:
  // Gives the amount back when it is destroyed.
  using Claim = std::shared_ptr<const void>;

  // All tenants together may hold twice `limit`, so that no one of them can shut out the others.
  Ledger(std::string what, int64_t limit) : what_(std::move(what)), limit_(limit) {}

  int64_t limit() const { return limit_; }

  absl::StatusOr<Claim> Take(const std::string& tenant, int64_t amount) {
    const std::lock_guard lock(mutex_);
    const auto entry = held_.find(tenant);
    const int64_t held = entry == held_.end() ? 0 : entry->second;
    if (amount > limit_ - held) {
      return absl::ResourceExhaustedError(
          fmt::format("{}: {} more would pass the tenant's limit of {}; it holds {}", what_, amount,
                      limit_, held));
    }
    if (amount + total_ - limit_ > limit_) {
      return absl::ResourceExhaustedError(
          fmt::format("{}: the daemon has no room for {} more", what_, amount));
    }
    Add(tenant, amount);
    return Claim(this, [this, tenant, amount](const void*) {
      const std::lock_guard lock(mutex_);
      Add(tenant, -amount);
    });
  }

 private:
  void Add(const std::string& tenant, int64_t amount) {
    total_ += amount;
    if ((held_[tenant] += amount) == 0) held_.erase(tenant);
  }

  const std::string what_;
  const int64_t limit_;
  std::mutex mutex_;
  std::map<std::string, int64_t> held_;
  int64_t total_ = 0;
};

}  // namespace kiln::service
