// Right values for a sample of a workload's results, computed on the host in double precision.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "tests/bench/workload/workload.h"

namespace kiln::bench {

class Reference {
 public:
  using Read = std::function<void(int operand, int64_t offset_bytes, std::span<std::byte>)>;

  // Thread-safe.
  explicit Reference(const Workload& workload);

  // The relative L2 error of a few stretches of the results, once multiplied by `scale`.
  double Error(const Read& read, double scale) const;
  // A larger error is no rounding error.
  double tolerance() const { return tolerance_; }

  // `index` counts complex elements if `complex`, and else real ones.
  void Add(int operand, int64_t index, Complex value, bool complex);
  // The batch items to sample: the last, and where they are small the first and one between.
  std::vector<int64_t> Items(double work_for_each) const;

 private:
  struct Sample {
    int operand;
    int64_t position;
    double value;
    // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that orderings are compared with.
    auto operator<=>(const Sample&) const = default;
  };
  using Stretch = std::vector<Sample>;

  void KeepAFewStretches();

  int64_t batch_;
  double tolerance_;
  std::vector<Type> real_types_;
  std::vector<Sample> samples_;
  std::vector<Stretch> stretches_;
};

void AddBlasResults(const Workload& workload, Reference& reference);
void AddTransformResults(const Workload& workload, Reference& reference);

}  // namespace kiln::bench
