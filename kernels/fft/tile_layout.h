// Where a tile's elements lie in local memory, and which work-item takes which.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/fft/tiling.h"

namespace kiln::fft {

// One digit of an element's index in the tile. An axis that is not transformed is a single digit.
// A stage turns a digit of the input's index into one of the output's, where it lies.
struct Digit {
  int axis = 0;
  int64_t radix = 1;
  int64_t in_weight = 1;
  int64_t out_weight = 1;
  // Elements between neighbours in local memory.
  int64_t stride = 0;

  int64_t weight(Side side) const { return side == Side::kIn ? in_weight : out_weight; }
};

// The work between two barriers. Each work-item writes back to the places that it read.
struct Step {
  int digit = 0;
  bool forward = false;
  // A convolution's way back. With `forward` too, the spectrum comes between.
  bool backward = false;
  // The other digits, the one that changes between neighbouring work-items first.
  std::vector<int> lanes;
};

struct TileLayout {
  // Pads the digits' strides for the fewest bank conflicts, within `capacity` elements.
  TileLayout(const TileSpace& space, const Tiling& tiling, int64_t capacity);

  // The digits of an axis by rising weight.
  std::vector<int> DigitsOf(int axis, Side weights) const;

  std::vector<Digit> digits;
  std::vector<Step> steps;
  int64_t elements = 0;
  // For Rader's method: the place of a line's element 0.
  int64_t spare = 0;
};

}  // namespace kiln::fft
