// What a worker does, again and again.
#pragma once

#include <complex>
#include <functional>
#include <span>
#include <string>

#include "tests/bench/sharing/workers.h"

namespace kiln::bench {

// The function says whether its result was right.
std::function<bool()> MakeJob(const Assignment& assignment, const std::string& address,
                              int64_t bulk_bytes);

std::function<bool()> MakeEchoClient(const std::string& address, size_t bytes);
std::function<bool()> MakeEchoServer(const std::string& address);

// Gives a small transform a new input for each job, and checks some bins of each result.
class Probe {
 public:
  using Row = std::span<std::complex<float>>;

  Probe(Row input, Row output);
  void Change();
  bool IsRight() const;

 private:
  static constexpr std::array kBins = {1, 341, 682, 1023};

  Row input_;
  Row output_;
  // Without the first element, which adds itself to every bin.
  std::array<std::complex<float>, kBins.size()> expected_{};
  int changes_ = 0;
};

}  // namespace kiln::bench
