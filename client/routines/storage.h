// How a BLAS routine's array lies in memory.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "kernels/signature/signature.h"

namespace kiln {

// From the lowest address up, whatever the sign of an increment.
inline Lines StoredLines(const BlasArray& array, Order order) {
  using Form = BlasArray::Form;
  if (array.form == Form::kPacked) return {1, array.rows * (array.rows + 1) / 2, 0};
  if (array.form != Form::kVector && array.form != Form::kResult) return array.LinesIn(order);
  const int64_t step = std::abs(array.step.value_or(1));
  if (step == 1) return {1, array.rows, 0};
  return {step == 0 ? std::min<int64_t>(array.rows, 1) : array.rows, 1, step};
}

}  // namespace kiln
