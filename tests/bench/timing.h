// Wall-clock timing.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace kiln::bench {

// Seconds on a clock that all processes share.
inline double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double Seconds(const auto& work) {
  const double start = Now();
  work();
  return Now() - start;
}

inline double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double MedianSeconds(int rounds, const auto& work) {
  std::vector<double> seconds(rounds);
  for (double& each : seconds) each = Seconds(work);
  return Median(seconds);
}

}  // namespace kiln::bench
