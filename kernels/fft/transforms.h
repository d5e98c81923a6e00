// Transforms of any size between two ports. None is normalized but by the task's scale.
#pragma once

#include "kernels/fft/planner.h"
#include "kiln/fft.h"

namespace kiln::fft {

void AddComplex(Planner& planner, Task task);
void AddRealToComplex(Planner& planner, Task task);
void AddComplexToReal(Planner& planner, Task task);
// A DCT or DST as SciPy defines it. `orthogonalize` weights the end points.
void AddTrigonometric(Planner& planner, const Task& task, Transform transform, bool orthogonalize);

}  // namespace kiln::fft
