// The one generator of reductions.
#pragma once

#include <optional>
#include <string>

#include "kernels/blas/parts.h"

namespace kiln::blas {

struct Reduce {
  // kIndex finds the first term with the largest real part.
  enum class Kind : uint8_t { kSum, kNorm, kIndex };

  Kind kind = Kind::kSum;
  // An expression of type T in the elements `x` and `y`.
  std::string term;
  Operand x;
  std::optional<Operand> y;
  // One element. The arithmetic is at least as precise as its type.
  Operand result;
};

void PlanReduce(const Reduce& reduce, RecipeBuilder& recipe);

}  // namespace kiln::blas
