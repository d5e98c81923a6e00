// Histograms of the time that operations spend in each phase.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "server/schedule/options.h"

namespace kiln::metrics {

// Thread-safe, and free of locks: prometheus-cpp's own histogram takes one for each observation.
class Timings {
 public:
  // Upper bounds in seconds. One more bucket holds the rest.
  static constexpr std::array kBounds = {1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2,
                                         3e-2, 0.1,  0.3,  1.0,  3.0,  10.0, 30.0};

  template <typename Count>
  struct alignas(64) Histogram {
    std::array<Count, kBounds.size() + 1> counts;
    Count nanoseconds;
  };

  // For EngineOptions::on_timing.
  void Observe(schedule::Phase phase, double seconds) {
    size_t bucket = 0;
    while (bucket < kBounds.size() && seconds > kBounds[bucket]) ++bucket;
    static std::atomic<size_t> threads = 0;
    thread_local const size_t thread = threads++;
    auto& histogram = phases_[static_cast<size_t>(phase)][thread % kShards];
    histogram.counts[bucket].fetch_add(1, std::memory_order_relaxed);
    if (seconds > 0) {
      histogram.nanoseconds.fetch_add(static_cast<uint64_t>(seconds * 1e9),
                                      std::memory_order_relaxed);
    }
  }

  Histogram<uint64_t> Of(schedule::Phase phase) const {
    Histogram<uint64_t> sum{};
    for (const auto& shard : phases_[static_cast<size_t>(phase)]) {
      for (size_t i = 0; i < sum.counts.size(); ++i) sum.counts[i] += shard.counts[i];
      sum.nanoseconds += shard.nanoseconds;
    }
    return sum;
  }

 private:
  // Threads that shared a histogram would pass its cache lines around for every job.
  static constexpr size_t kShards = 16;
  using Shards = std::array<Histogram<std::atomic<uint64_t>>, kShards>;
  std::array<Shards, static_cast<size_t>(schedule::Phase::kCompile) + 1> phases_{};
};

}  // namespace kiln::metrics
