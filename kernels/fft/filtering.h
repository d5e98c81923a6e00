// Reduces any convolution or correlation to a circular one of lengths that are fast.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/fft/circular.h"

namespace kiln::fft {

struct Filtering {
  // With the signal's extents.
  Task task;
  Filter filter;
  bool real = false;
  bool correlate = false;
  // For each of the task's axes, the part of the full result to store. Empty if it is circular.
  std::vector<Range> kept;
};

// Refuses, in the name of `field`, a signal that could not lie in the device's memory once padded.
absl::Status AddFiltering(Planner& planner, Filtering problem, std::string_view field);

}  // namespace kiln::fft
