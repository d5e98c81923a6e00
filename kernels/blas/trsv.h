// Triangular solves with one vector, for every way of storing a matrix.
#pragma once

#include "kernels/blas/parts.h"

namespace kiln::blas {

// x = inverse(a) * x, by substitution.
struct Trsv {
  StoredMatrix a;
  Operand x;
  bool unit_diagonal = false;
};

void PlanTrsv(const Trsv& trsv, RecipeBuilder& recipe);

// Whether the device runs the kernel whose warps wait for each other, in place of many launches.
bool SolvesByWarps(const DeviceSpec& device);

}  // namespace kiln::blas
