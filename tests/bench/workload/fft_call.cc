#include "tests/bench/workload/fft_call.h"

#include <cmath>
#include <functional>
#include <numeric>

namespace kiln::bench {

bool IsSmooth(int64_t length, int largest) {
  for (int factor = 2; factor <= largest; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

FftSide FftSide::Dense(std::vector<int64_t> shape, bool complex, int operand) {
  FftSide side{
      .shape = shape, .strides = shape, .distance = 1, .complex = complex, .operand = operand};
  for (size_t axis = shape.size(); axis-- > 0;) {
    side.strides[axis] = side.distance;
    side.distance *= shape[axis];
  }
  return side;
}

FftSide FftSide::Broadcast(std::vector<int64_t> shape, const std::vector<int64_t>& whole) {
  shape.insert(shape.begin(), whole.size() - shape.size(), 1);
  FftSide side = Dense(shape, false, 0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) side.strides[axis] = 0;
  }
  side.shape = whole;
  side.distance = 0;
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

FftCall FftCall::OfStep(Fft step, const std::vector<int64_t>& shape) {
  step.shape = shape;
  if (step.transform == Transform::kComplexToReal) {
    int64_t& length = step.axes.empty() ? step.shape.back() : step.shape[step.axes.back()];
    length = 2 * (length - 1);
  }
  return FftCall(step);
}

KeptPart::KeptPart(const Convolution& problem) : shape(problem.signal.shape), start(shape.size()) {
  using enum Convolution::Mode;
  for (size_t axis = 0; problem.mode != kCircular && axis < shape.size(); ++axis) {
    const int64_t overhang = problem.filter.shape[axis] - 1;
    if (problem.mode == kFull) shape[axis] += overhang;
    if (problem.mode == kValid) shape[axis] -= start[axis] = overhang;
    if (problem.mode == kSame) start[axis] = overhang / 2;
  }
}

bool FftCall::IsPlain() const {
  return fft.transform < Transform::kDct1 && fft.precision != Precision::kF16 && !input.planar &&
         !output.planar && fft.axes.empty() && fft.shape.size() <= 3;
}

}  // namespace kiln::bench
