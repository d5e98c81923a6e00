// Problems between the wire and the structs of include/kiln.
#pragma once

#include <absl/status/statusor.h>

#include <complex>

#include "kiln/problem.h"
#include "kiln/v1/problem.pb.h"

namespace kiln::wire {

// Equal problems give equal messages.
void ToWire(const Problem& problem, v1::Problem& message);
void ToWire(std::complex<double> value, v1::Complex& message);

// Refuses fields and enumerators that this version does not know, and overlong lists. All other
// validation is the planners'.
absl::StatusOr<Problem> FromWire(const v1::Problem& message);

}  // namespace kiln::wire
