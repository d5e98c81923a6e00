// The kernels that solve with the diagonal blocks of a triangle, by substitution.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels/gemm/solve.h"

namespace kiln::gemm {

struct Leaf {
  std::string name;
  // The largest block that it takes.
  int rows = 0;
  // A model of the time of one such block, or of the whole triangle if that is smaller.
  double microseconds = 0;
  std::function<void(const Solve&, RecipeBuilder&)> plan;
};

// Those that suit the solve and the device: at least one.
std::vector<Leaf> LeavesFor(const Solve& solve, const RecipeBuilder& recipe);

}  // namespace kiln::gemm
