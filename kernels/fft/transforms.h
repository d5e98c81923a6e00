// Transforms of any size between two ports. None is normalized but by the task's scale.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/fft/planner.h"
#include "kiln/fft.h"

namespace kiln::fft {

void AddComplex(Planner& planner, Task task);
void AddRealToComplex(Planner& planner, Task task);
void AddComplexToReal(Planner& planner, Task task);
// A DCT or DST as SciPy defines it. `orthogonalize` weights the end points.
void AddTrigonometric(Planner& planner, const Task& task, Transform transform, bool orthogonalize);

// The forward transform of a filter for the task's convolution. The filter's `extents` are the
// task's on its axes; where they are 1 elsewhere, the result is broadcast.
Temporary AddFilterSpectrum(Planner& planner, const Task& task, const Source& filter,
                            const std::vector<int64_t>& extents, bool real);
// The circular convolution with the filter that has this spectrum: bins 0 to n / 2 if `real`.
void AddConvolution(Planner& planner, Task task, const Source& spectrum, bool real);

}  // namespace kiln::fft
