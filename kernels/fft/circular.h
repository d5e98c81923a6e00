// The circular convolution of a task, in the fewest passes.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/fft/planner.h"

namespace kiln::fft {

struct Filter {
  Source source;
  // One for each axis of the task. Where the task does not transform, 1 means that all lines share
  // the filter, and the source of a spectrum must give it at any index.
  std::vector<int64_t> extents;
  // The source gives the forward transform: of real data, bins 0 to n / 2 of the last axis.
  bool is_spectrum = false;
};

Filter FilterIn(const Operand& operand, bool is_spectrum);

// For one item; kImpossible may stand for anything from `bound` up. Of the filter, only the extents
// and the form matter.
double CircularCost(Planner& planner, const Task& task, const Filter& filter, bool real,
                    double bound);
// The result is multiplied by the task's scale.
void AddCircular(Planner& planner, Task task, Filter filter, bool real);

}  // namespace kiln::fft
