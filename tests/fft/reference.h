// What a transform should give, by FFTW, one axis at a time.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <vector>

#include "kiln/fft.h"

namespace kiln::test {

using Shape = std::vector<int64_t>;
using Exact = std::complex<long double>;

// A dense array whose first axis is the batch.
struct Tensor {
  Shape shape;
  std::vector<Exact> values;
};

int64_t CountOf(const Shape& shape);
// Visits the indices in the order of a dense array.
void ForEachIndex(const Shape& shape, const std::function<void(const Shape&)>& visit);
// Cropped, or padded with zeros.
Tensor Resized(const Tensor& tensor, const Shape& shape);
double ErrorOf(const Tensor& actual, const Tensor& expected);

// The axes of `fft`, none negative.
std::vector<int> AxesOf(const Fft& fft);
// One item's shapes, where the problem gives none.
Shape ImpliedInput(const Fft& fft);
Shape ImpliedOutput(const Fft& fft);

// The whole result, with FFTW working in T: float, double or long double.
template <typename T>
Tensor Transformed(const Fft& fft, const Tensor& input);

}  // namespace kiln::test
