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

  struct alignas(64) Histogram {
    std::array<std::atomic<uint64_t>, kBounds.size() + 1> counts;
    std::atomic<uint64_t> nanoseconds;
  };

  // For EngineOptions::on_timing.
  void Observe(schedule::Phase phase, double seconds) {
    size_t bucket = 0;
    while (bucket < kBounds.size() && seconds > kBounds[bucket]) ++bucket;
    Histogram& histogram = phases_[static_cast<size_t>(phase)];
    histogram.counts[bucket].fetch_add(1, std::memory_order_relaxed);
    if (seconds > 0) {
      histogram.nanoseconds.fetch_add(static_cast<uint64_t>(seconds * 1e9),
                                      std::memory_order_relaxed);
    }
  }

  const Histogram& Of(schedule::Phase phase) const { return phases_[static_cast<size_t>(phase)]; }

 private:
  std::array<Histogram, static_cast<size_t>(schedule::Phase::kCompile) + 1> phases_{};
};

}  // namespace kiln::metrics
