// The four-step method's view of an array: a long axis becomes one axis for each of its factors.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/fft/planner.h"

namespace kiln::fft {

struct Factor {
  int axis = 0;
  int64_t length = 1;
};

// Passes that each take whole axes, and perhaps one factor of the next.
struct Decomposition {
  // In the order of their passes. Those of one axis are neighbours.
  std::vector<Factor> factors;
  // How many factors each pass takes.
  std::vector<int> counts;
  double cost = kImpossible;

  std::string Name() const;
};

// An axis's first factor keeps the axis's place, and the others get new axes at the end. It is the
// highest digit of the input's index, and the lowest of the output's.
struct FactoredAxes {
  FactoredAxes(const std::vector<int64_t>& whole, std::vector<Factor> all_factors);

  // Whether more factors of the same axis follow.
  bool IsSplit(size_t factor) const { return in_parts[places[factor]].weight > 1; }
  // Multiplies by the twiddles between a factor that is split and the rest of its axis.
  ElementMap Twiddles(size_t factor, bool conjugate) const;

  std::vector<Factor> factors;
  // The axis that each factor has here.
  std::vector<int> places;
  std::vector<int64_t> extents;
  std::vector<AxisPart> in_parts;
  std::vector<AxisPart> out_parts;
};

}  // namespace kiln::fft
