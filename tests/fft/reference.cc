#include "tests/fft/reference.h"

#include <fftw3.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numeric>

namespace kiln::test {
namespace {

template <typename T>
struct Fftw;
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a prefix.
#define KILN_FFTW(T, prefix)                                    \
  template <>                                                   \
  struct Fftw<T> {                                              \
    using Complex = prefix##_complex;                           \
    static constexpr auto kComplex = prefix##_plan_dft_1d;      \
    static constexpr auto kFromReal = prefix##_plan_dft_r2c_1d; \
    static constexpr auto kToReal = prefix##_plan_dft_c2r_1d;   \
    static constexpr auto kReal = prefix##_plan_r2r_1d;         \
    static constexpr auto kExecute = prefix##_execute;          \
    static constexpr auto kDestroy = prefix##_destroy_plan;     \
  }
// NOLINTEND(bugprone-macro-parentheses)
KILN_FFTW(float, fftwf);
KILN_FFTW(double, fftw);
KILN_FFTW(long double, fftwl);

// FFTW's planner of each precision serves one thread at a time.
template <typename T>
std::mutex planner_mutex;

fftw_r2r_kind KindOf(Transform transform, bool inverse) {
  constexpr std::array kForward = {FFTW_REDFT00, FFTW_REDFT10, FFTW_REDFT01, FFTW_REDFT11,
                                   FFTW_RODFT00, FFTW_RODFT10, FFTW_RODFT01, FFTW_RODFT11};
  int index = static_cast<int>(transform) - static_cast<int>(Transform::kDct1);
  if (inverse && index % 4 != 0 && index % 4 != 3) index ^= 3;
  return kForward.at(index);
}

// SciPy's weights on the end points, before or after the transform.
template <typename T>
void Orthogonalize(std::vector<T>& line, fftw_r2r_kind kind, bool before) {
  const T weight = std::sqrt(before ? T{2} : T{0.5});
  const bool cosine = kind == FFTW_REDFT00 || kind == (before ? FFTW_REDFT01 : FFTW_REDFT10);
  if (cosine) line.front() *= weight;
  if (kind == FFTW_REDFT00 || kind == (before ? FFTW_RODFT01 : FFTW_RODFT10)) line.back() *= weight;
}

template <typename T>
Tensor Along(const Tensor& input, int axis, int n, Transform transform, bool inverse,
             bool orthogonalize) {
  using Library = Fftw<T>;
  std::vector<std::complex<T>> complex(n);
  std::vector<T> real(n);
  auto* bins = reinterpret_cast<typename Library::Complex*>(complex.data());
  const bool trigonometric = transform > Transform::kComplexToReal;
  const fftw_r2r_kind kind = trigonometric ? KindOf(transform, inverse) : FFTW_R2HC;
  std::unique_lock lock(planner_mutex<T>);
  const auto plan = [&] {
    if (trigonometric) return Library::kReal(n, real.data(), real.data(), kind, FFTW_ESTIMATE);
    if (transform == Transform::kComplex) {
      return Library::kComplex(n, bins, bins, inverse ? 1 : -1, FFTW_ESTIMATE);
    }
    return transform == Transform::kRealToComplex
               ? Library::kFromReal(n, real.data(), bins, FFTW_ESTIMATE)
               : Library::kToReal(n, bins, real.data(), FFTW_ESTIMATE);
  }();
  lock.unlock();

  Tensor output{input.shape};
  output.shape[axis] = transform == Transform::kRealToComplex ? n / 2 + 1 : n;
  output.values.resize(CountOf(output.shape));
  const int64_t inner = CountOf({input.shape.begin() + axis + 1, input.shape.end()});
  const int64_t lines = CountOf(output.shape) / output.shape[axis];
  const bool to_real = transform == Transform::kComplexToReal;
  for (int64_t line = 0; line < lines; ++line) {
    const auto place = [&](const Tensor& tensor, int64_t i) {
      return (line / inner * tensor.shape[axis] + i) * inner + line % inner;
    };
    for (int64_t i = 0; i < input.shape[axis]; ++i) {
      const std::complex<T> value(input.values[place(input, i)]);
      complex[i] = to_real && !inverse ? std::conj(value) : value;
      if (to_real && (i == 0 || 2 * i == n)) complex[i].imag(0);
      real[i] = value.real();
    }
    if (orthogonalize) Orthogonalize(real, kind, true);
    Library::kExecute(plan);
    if (orthogonalize) Orthogonalize(real, kind, false);
    const bool conjugate = transform == Transform::kRealToComplex && inverse;
    for (int64_t i = 0; i < output.shape[axis]; ++i) {
      const Exact value = to_real || trigonometric ? Exact(real[i]) : Exact(complex[i]);
      output.values[place(output, i)] = conjugate ? std::conj(value) : value;
    }
  }
  lock.lock();
  Library::kDestroy(plan);
  return output;
}

Shape HalfShape(const Fft& fft) {
  Shape shape = fft.shape;
  int64_t& extent = shape[AxesOf(fft).back()];
  extent = extent / 2 + 1;
  return shape;
}

}  // namespace

int64_t CountOf(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

void ForEachIndex(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  Shape index(shape.size());
  for (int64_t left = CountOf(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) index[axis] = 0;
  }
}

Tensor Resized(const Tensor& tensor, const Shape& shape) {
  if (shape == tensor.shape) return tensor;
  Tensor resized{shape};
  ForEachIndex(shape, [&](const Shape& index) {
    int64_t place = 0;
    bool inside = true;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      inside = inside && index[axis] < tensor.shape[axis];
      place = place * tensor.shape[axis] + index[axis];
    }
    resized.values.push_back(inside ? tensor.values[place] : 0);
  });
  return resized;
}

double ErrorOf(const Tensor& actual, const Tensor& expected) {
  long double difference = 0;
  long double size = 0;
  for (size_t i = 0; i < expected.values.size(); ++i) {
    difference += std::norm(actual.values.at(i) - expected.values[i]);
    size += std::norm(expected.values[i]);
  }
  return static_cast<double>(std::sqrt(difference / (size == 0 ? 1 : size)));
}

std::vector<int> AxesOf(const Fft& fft) {
  std::vector<int> axes = fft.axes;
  if (axes.empty()) {
    axes.resize(fft.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  for (int& axis : axes) axis += axis < 0 ? static_cast<int>(fft.shape.size()) : 0;
  return axes;
}

Shape ImpliedInput(const Fft& fft) {
  return fft.transform == Transform::kComplexToReal ? HalfShape(fft) : fft.shape;
}

Shape ImpliedOutput(const Fft& fft) {
  return fft.transform == Transform::kRealToComplex ? HalfShape(fft) : fft.shape;
}

template <typename T>
Tensor Transformed(const Fft& fft, const Tensor& input) {
  const bool inverse = fft.inverse.value_or(fft.transform == Transform::kComplexToReal);
  const bool trigonometric = fft.transform > Transform::kComplexToReal;
  const bool orthogonalize = trigonometric && fft.orthogonalize.value_or(fft.norm == Norm::kOrtho);
  Shape shape = ImpliedInput(fft);
  shape.insert(shape.begin(), input.shape[0]);
  Tensor result = Resized(input, shape);
  std::vector<int> axes = AxesOf(fft);
  const int real_axis = axes.back();
  if (fft.transform == Transform::kRealToComplex) std::ranges::reverse(axes);
  long double length = 1;
  for (const int axis : axes) {
    const int n = static_cast<int>(fft.shape[axis]);
    const Transform kind = trigonometric || axis == real_axis ? fft.transform : Transform::kComplex;
    result = Along<T>(result, axis + 1, n, kind, inverse, orthogonalize);
    const int ends = fft.transform == Transform::kDct1 ? -1 : fft.transform == Transform::kDst1;
    length *= trigonometric ? 2 * (n + ends) : n;
  }
  long double scale = fft.norm == (inverse ? Norm::kBackward : Norm::kForward) ? 1 / length : 1;
  if (fft.norm == Norm::kOrtho) scale = 1 / std::sqrt(length);
  if (fft.scale) scale = *fft.scale;
  for (Exact& value : result.values) value = std::complex<T>(value) * static_cast<T>(scale);
  return result;
}

template Tensor Transformed<float>(const Fft&, const Tensor&);
template Tensor Transformed<double>(const Fft&, const Tensor&);
template Tensor Transformed<long double>(const Fft&, const Tensor&);

}  // namespace kiln::test
