// What one tenant holds and has done, over all its sessions.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/status.h"
#include "server/runtime/elastic_pool.h"
#include "server/schedule/engine.h"

namespace kiln::schedule {

// A limited amount. Thread-safe.
class Quota {
 public:
  // A part of the quota, until it is destroyed. It must not outlive the quota.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&& other) noexcept { *this = std::move(other); }
    Lease& operator=(Lease&& other) noexcept;
    ~Lease();

   private:
    friend class Quota;
    Quota* quota_ = nullptr;
    int64_t amount_ = 0;
  };

  Quota(std::string_view unit, int64_t limit) : unit_(unit), limit_(limit) {}
  absl::StatusOr<Lease> Take(int64_t amount);
  int64_t used() const { return used_; }

 private:
  std::string_view unit_;
  int64_t limit_;
  std::atomic<int64_t> used_ = 0;
};

// Thread-safe.
class Tenant : public std::enable_shared_from_this<Tenant> {
 public:
  Tenant(double weight, const Quotas& quotas, const std::vector<DeviceSpec>& devices);

  // Runs `bake` in the pool, but no more of them at a time than the quota allows.
  void Bake(runtime::ElasticPool& pool, std::function<void()> bake);
  Usage Stats() const;

  const double weight;
  Quota sessions;
  Quota plans;
  Quota pinned_bytes;
  std::deque<Quota> device_bytes;
  // Every job changes these four, so they share a cache line.
  alignas(64) Quota operations;
  std::atomic<int64_t> jobs_completed = 0;
  std::atomic<int64_t> jobs_failed = 0;
  std::atomic<double> device_seconds = 0;

 private:
  void BakeNext(runtime::ElasticPool& pool);

  std::mutex bakes_mutex_;
  std::deque<std::function<void()>> waiting_bakes_;
  int free_bake_turns_;
};

}  // namespace kiln::schedule
