// Prints results as they come, and judges them against their targets.
#pragma once

#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "tests/bench/contest.h"
#include "tests/bench/suite.h"

namespace kiln::bench {

struct Bake {
  double first_seconds = 0;
  double cached_seconds = 0;
  size_t passes = 0;
};

class Report {
 public:
  // With `tsv`, only the table goes to stdout. Recorded figures and targets count only on an H100.
  Report(bool tsv, const std::string& device);

  void SetCopyRate(double bytes_per_second);
  bool has_copy_rate() const { return copy_rate_ > 0; }
  void Add(const Entry& entry, const Workload& workload, const Bake& bake,
           const std::vector<Timing>& timings, double tolerance);
  void AddFailure(const Entry& entry, const std::string& reason);
  // Returns whether all our results were right.
  bool Finish() const;

 private:
  // Our speed over the yardstick's, or 0, and the yardstick's name.
  std::pair<double, std::string> Ratio(const Entry& entry, const Workload& workload,
                                       const std::vector<Timing>& timings);

  const bool tsv_;
  const bool on_h100_;
  std::FILE* const notes_;
  double copy_rate_ = 0;
  double gemm_rate_ = 0;
  // For each kind of yardstick, the cases by their ratios.
  std::map<std::string, std::multimap<double, std::string>> ratios_;
  std::vector<double> first_bakes_;
  int misses_ = 0;
  int failures_ = 0;
};

}  // namespace kiln::bench
