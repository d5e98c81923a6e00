// Where the two sides of a transform lie, with every default filled in.
#pragma once

#include <vector>

#include "kiln/fft.h"

namespace kiln::bench {

// Whether the length has no prime factor above `largest`.
bool IsSmooth(int64_t length, int largest);

// Strides and distance count the side's own elements.
struct FftSide {
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  int64_t distance = 0;
  bool complex = false;
  bool planar = false;
  int operand = 0;

  static FftSide Dense(std::vector<int64_t> shape, bool complex, int operand);
  // A dense array as it is seen from one of shape `whole`, by NumPy's rules.
  static FftSide Broadcast(std::vector<int64_t> shape, const std::vector<int64_t>& whole);
  int64_t Count() const;
  // Of the element at `position` in C order.
  int64_t Index(int64_t item, int64_t position) const;
};

struct FftCall {
  explicit FftCall(const Fft& fft);
  // A pipeline's step on an array of this shape.
  static FftCall OfStep(Fft step, const std::vector<int64_t>& shape);

  // Of a forward or inverse complex or real transform over all axes, interleaved, f32 or f64:
  // what the peers have in common.
  bool IsPlain() const;

  Fft fft;
  std::vector<int> axes;
  bool inverse = false;
  FftSide input;
  FftSide output;
  // What the unnormalised transform is multiplied by.
  double scale = 1;
};

// On each axis, the length of a convolution's result and its start in the full convolution.
struct KeptPart {
  explicit KeptPart(const Convolution& problem);

  std::vector<int64_t> shape;
  std::vector<int64_t> start;
};

}  // namespace kiln::bench
