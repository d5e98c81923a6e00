#include "server/schedule/tenant.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

namespace kiln::schedule {
namespace {

int64_t OrDefault(int64_t limit, int64_t otherwise) { return limit > 0 ? limit : otherwise; }

int64_t HostBytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

}  // namespace

Quota::Lease& Quota::Lease::operator=(Lease&& other) noexcept {
  std::swap(quota_, other.quota_);
  std::swap(amount_, other.amount_);
  return *this;
}

Quota::Lease::~Lease() {
  if (quota_ != nullptr) quota_->used_ -= amount_;
}

absl::StatusOr<Quota::Lease> Quota::Take(int64_t amount) {
  int64_t used = used_;
  do {
    if (amount > limit_ - used) {
      return absl::ResourceExhaustedError(fmt::format(
          "quota: the tenant holds {} of {} {} and asks for {} more", used, limit_, unit_, amount));
    }
  } while (!used_.compare_exchange_weak(used, used + amount));
  Lease lease;
  lease.quota_ = this;
  lease.amount_ = amount;
  return lease;
}

Tenant::Tenant(double weight, const Quotas& quotas, const std::vector<DeviceSpec>& devices)
    : weight(weight),
      sessions("sessions", quotas.sessions),
      plans("plans", quotas.plans),
      pinned_bytes("bytes of pinned memory", OrDefault(quotas.pinned_bytes, HostBytes() / 4)),
      operations("queued operations", quotas.queued_operations),
      free_bake_turns_(std::max(quotas.concurrent_bakes, 1)) {
  for (const DeviceSpec& device : devices) {
    device_bytes.emplace_back("bytes of device memory",
                              OrDefault(quotas.device_bytes, device.global_bytes / 10 * 9));
  }
}

void Tenant::Bake(runtime::ElasticPool& pool, std::function<void()> bake) {
  const std::lock_guard lock(bakes_mutex_);
  waiting_bakes_.push_back(std::move(bake));
  if (free_bake_turns_ > 0) BakeNext(pool);
}

// Each bake queues for the pool anew, behind those of other tenants.
void Tenant::BakeNext(runtime::ElasticPool& pool) {
  --free_bake_turns_;
  pool.Post([self = shared_from_this(), &pool, bake = std::move(waiting_bakes_.front())] {
    bake();
    const std::lock_guard lock(self->bakes_mutex_);
    ++self->free_bake_turns_;
    if (!self->waiting_bakes_.empty()) self->BakeNext(pool);
  });
  waiting_bakes_.pop_front();
}

Usage Tenant::Stats() const {
  Usage stats{.sessions = sessions.used(),
              .pinned_bytes = pinned_bytes.used(),
              .queued_operations = operations.used(),
              .jobs_completed = jobs_completed,
              .jobs_failed = jobs_failed,
              .device_seconds = device_seconds};
  for (const Quota& device : device_bytes) stats.buffer_bytes += device.used();
  return stats;
}

}  // namespace kiln::schedule
