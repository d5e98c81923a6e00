// The one generator of elementwise kernels.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/blas/parts.h"

namespace kiln::blas {

// Runs `statement` for each element of arrays of one shape. In it the elements and the factors are
// variables of type T, under their names, and value.cl's functions are at hand.
struct Map {
  struct Array {
    std::string name;
    Operand operand;
    Access access = Access::kRead;
  };

  std::string name;
  // The first is an output. An output may be the very same view as an input. A vector that is
  // written with a stride of 0 makes the elements run in order.
  std::vector<Array> arrays;
  std::vector<std::pair<std::string, Factor>> factors;
  // If empty, the first array becomes `steps` applied to the second.
  std::string statement;
  std::vector<PointwiseStep> steps;
  // The elements that the first array stores, if it is a triangle. The axes of all arrays are then
  // {line, position}, and the statement can use `on_diagonal`.
  std::optional<StoredMatrix> triangle;
};

void PlanMap(Map map, RecipeBuilder& recipe);

void PlanCopy(const Operand& x, const Operand& y, RecipeBuilder& recipe);

// y = beta * y, which with a zero beta does not read y.
void PlanScale(const Operand& y, const Factor& beta, RecipeBuilder& recipe);

}  // namespace kiln::blas
