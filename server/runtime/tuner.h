// The one tuner: times the variants that planners list, for FFT and BLAS alike.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <span>

#include "kernels/core/recipe.h"
#include "kernels/core/status.h"
#include "kiln/problem.h"
#include "kiln/reports.h"

namespace kiln::runtime {

class Device;

struct TuningJob {
  const Problem& problem;
  JobClass job_class;
  int64_t batch = 1;
  std::span<const std::complex<double>> scalars;
};

// Settles the job's choices one after another, each with the winners so far. A variant whose result
// differs from the portable kernels' is rejected. It stops if `report` returns false.
absl::Status Tune(Device& device, const TuningJob& job,
                  const std::function<bool(const TuningStep&)>& report);

}  // namespace kiln::runtime
