// Products with one vector, for every way of storing a matrix.
#pragma once

#include <optional>

#include "kernels/blas/parts.h"

namespace kiln::blas {

// y = alpha * a * x + beta * y. No size is zero.
struct Gemv {
  // What the triangle that is not stored holds.
  enum class Mirror : uint8_t { kNothing, kSymmetric, kHermitian };

  StoredMatrix a;
  Operand x;
  Operand y;
  Factor alpha = Factor::Constant(1);
  Factor beta = Factor::Constant(0);
  Mirror mirror = Mirror::kNothing;
  // The elements of y and of x that take part, if not all.
  std::optional<Range> outputs;
  std::optional<Range> terms;
  // Set if the outputs overwrite the terms.
  bool in_place = false;
  // Set by the planner: positions count pairs of neighbouring elements.
  bool paired = false;
};

void PlanGemv(const Gemv& gemv, RecipeBuilder& recipe);

}  // namespace kiln::blas
