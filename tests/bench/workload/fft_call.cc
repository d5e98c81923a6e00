#include "tests/bench/workload/fft_call.h"

#include <cmath>
#include <functional>
#include <numeric>

namespace kiln::bench {

FftSide FftSide::Dense(std::vector<int64_t> shape, bool complex, int operand) {
  FftSide side{
      .shape = shape, .strides = shape, .distance = 1, .complex = complex, .operand = operand};
  for (size_t axis = shape.size(); axis-- > 0;) {
    side.strides[axis] = side.distance;
    side.distance *= shape[axis];
  }
  return side;
}

int64_t FftSide::Count() const {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

int64_t FftSide::Index(int64_t item, int64_t position) const {
  int64_t index = item * distance;
  for (size_t axis = shape.size(); axis-- > 1; position /= shape[axis]) {
    index += position % shape[axis] * strides[axis];
  }
  return index + position * strides[0];
}

FftCall::FftCall(const Fft& problem) : fft(problem), axes(problem.axes) {
  using enum Transform;
  if (axes.empty()) {
    axes.resize(fft.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  const Transform transform = fft.transform;
  inverse = fft.inverse.value_or(transform == kComplexToReal);
  const bool halved = transform == kRealToComplex || transform == kComplexToReal;
  const auto make_side = [&](const Array& array, bool complex, int operand) {
    std::vector<int64_t> shape = fft.shape;
    if (halved && complex) shape[axes.back()] = shape[axes.back()] / 2 + 1;
    std::vector<int64_t> padded = shape;
    if (halved && !complex && fft.in_place) padded[axes.back()] = (shape[axes.back()] / 2 + 1) * 2;
    FftSide side = FftSide::Dense(padded, complex, operand);
    side.shape = shape;
    side.planar = array.planar;
    if (!array.strides.empty()) side.strides = array.strides;
    side.distance = array.distance.value_or(side.distance);
    return side;
  };
  input = make_side(fft.input, transform == kComplex || transform == kComplexToReal, 0);
  output = make_side(fft.output, transform == kComplex || transform == kRealToComplex,
                     fft.in_place ? 0 : 1 + input.planar);

  double length = 1;
  for (int axis : axes) {
    const int64_t n = fft.shape[axis];
    length *= transform < kDct1 ? n : 2 * (n - (transform == kDct1) + (transform == kDst1));
  }
  if (fft.norm == Norm::kOrtho) {
    scale = 1 / std::sqrt(length);
  } else if (inverse) {
    scale = 1 / length;
  }
}

bool FftCall::IsPlain() const {
  return fft.transform < Transform::kDct1 && fft.precision != Precision::kF16 && !input.planar &&
         !output.planar && fft.axes.empty() && fft.shape.size() <= 3;
}

}  // namespace kiln::bench
