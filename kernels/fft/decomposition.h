// Cuts a transform into passes. A pass takes whole axes, and perhaps one factor of the next: the
// four-step method, extended to several axes.
#pragma once

#include "kernels/fft/factors.h"

namespace kiln::fft {

// With `real`, the source is real and only bins 0 to n / 2 of the last of the task's axes are
// stored. The task has at least one axis, and none of extent 1. The result's cost is kImpossible
// only for a real task.
Decomposition Decompose(Planner& planner, const Task& task, bool real);
void AddDecomposed(Planner& planner, const Task& task, bool real, const Decomposition& way);

}  // namespace kiln::fft
