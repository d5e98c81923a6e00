// Single entries of each BLAS routine's result, from the routine's definition.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "kernels/core/types.h"
#include "tests/bench/workload/blas_call.h"
#include "tests/bench/workload/reference.h"

namespace kiln::bench {
namespace {

using enum Routine;
using Kind = Matrix::Kind;
using Entries = std::function<Complex(int64_t row, int64_t column)>;

Entries Op(Transpose op, Entries a) {
  if (op == Transpose::kNone) return a;
  if (op == Transpose::kTranspose) return [a](int64_t i, int64_t j) { return a(j, i); };
  return [a](int64_t i, int64_t j) { return std::conj(a(j, i)); };
}

// `a` is zero further than `reach` from its diagonal.
Entries Times(const Entries& a, const Entries& b, int64_t depth, int64_t reach = INT64_MAX / 2) {
  return [=](int64_t i, int64_t j) {
    Complex sum = 0;
    for (int64_t k = std::max<int64_t>(i - reach, 0); k < std::min(depth, i + reach + 1); ++k) {
      sum += a(i, k) * b(k, j);
    }
    return sum;
  };
}

Entries Sum(Complex alpha, const Entries& a, Complex beta = 0, const Entries& b = {}) {
  return [=](int64_t i, int64_t j) { return alpha * a(i, j) + (beta == 0.0 ? 0 : beta * b(i, j)); };
}

// One batch item.
class Item {
 public:
  Item(const Workload& workload, int64_t item, Reference& reference)
      : workload_(workload),
        blas_(*workload.blas()),
        matrices_(MatricesOf(blas_)),
        item_(item),
        reference_(reference) {}

  void AddResults() {
    const Routine routine = blas_.routine;
    const int last = static_cast<int>(matrices_.size()) - 1;
    if (Among(kTrsm, kTrsv, kTbsv, kTpsv)) return AddSolution();
    if (Among(kSwap, kRot, kRotm)) {
      const auto [c, s] = routine == kSwap ? std::pair(0.0, 1.0) : std::pair(0.6, 0.8);
      AddSamples(0, Sum(c, Input(0), s, Input(1)));
      return AddSamples(1, Sum(routine == kSwap ? s : -s, Input(0), c, Input(1)));
    }
    if (routine >= kDot && routine <= kImin) return Add(last, 0, 0, Reduced());
    if (routine >= kIm2col) return AddSamples(last, [&](int64_t i, int64_t) { return Patched(i); });
    const bool accumulates = (routine >= kGer && routine <= kHpr2) || routine == kAxpy;
    AddSamples(last, WithEpilogue(Sum(1, Formula(), accumulates ? 1 : 0, Input(last))));
  }

 private:
  template <typename... Routines>
  bool Among(Routines... routines) const {
    return ((blas_.routine == routines) || ...);
  }

  Entries Input(int operand) const {
    return [this, operand](int64_t i, int64_t j) -> Complex {
      const Matrix& matrix = matrices_[operand];
      const bool hermitian = matrix.kind == Kind::kHermitian;
      if (i == j && matrix.kind == Kind::kTriangular && blas_.diag == Diagonal::kUnit) return 1;
      std::optional<int64_t> index = matrix.Index(i, j);
      const bool mirrored = !index && (hermitian || matrix.kind == Kind::kSymmetric);
      if (mirrored) index = matrix.Index(j, i);
      if (!index) return 0;
      const Complex value = workload_.operands[operand].contents->Element(
          item_ * matrix.Distance() + *index, IsComplex(blas_.type));
      if (hermitian && i == j) return value.real();
      return hermitian && mirrored ? std::conj(value) : value;
    };
  }

  // The result, where beta is 0, or what is added to it.
  Entries Formula() const {
    const Complex alpha = workload_.scalars.empty() ? 1 : workload_.scalars[0];
    const Entries a = Op(blas_.trans_a, Input(0));
    const Entries b = Input(1);
    const bool hermitian = matrices_.back().kind == Kind::kHermitian || Among(kGerc);
    const Transpose flip = hermitian ? Transpose::kConjugateTranspose : Transpose::kTranspose;
    const int64_t depth = blas_.routine <= kHer2k ? blas_.k : 1;
    if (Among(kGemm)) return Times(a, Op(blas_.trans_b, b), depth);
    if (Among(kSyrk, kHerk, kSyr, kSpr, kHer, kHpr)) return Times(a, Op(flip, a), depth);
    if (Among(kSyr2k, kHer2k, kSyr2, kSpr2, kHer2, kHpr2)) {
      const Entries half = Times(a, Op(flip, Op(blas_.trans_a, b)), depth);
      return Sum(1, half, 1, Op(flip, half));
    }
    if (Among(kGer, kGerc)) return Times(a, Op(flip, b), 1);
    if (Among(kSymm, kHemm, kTrmm) && blas_.side == Side::kRight) return Times(b, a, blas_.n);
    if (matrices_[0].storage == Matrix::Storage::kBanded) {
      return Times(a, b, matrices_[1].rows, std::max(matrices_[0].below, matrices_[0].above));
    }
    if (blas_.routine <= kTpmv) return Times(a, b, matrices_[1].rows);
    if (Among(kGeam)) return Sum(alpha, a, workload_.scalars[1], Op(blas_.trans_b, b));
    if (Among(kHad)) return [=](int64_t i, int64_t j) { return a(i, j) * b(i, j); };
    return Sum(alpha, a);
  }

  Entries WithEpilogue(const Entries& product) const {
    return [this, product](int64_t i, int64_t j) {
      Complex x = product(i, j);
      for (const Pointwise& step : blas_.epilogue) {
        if (step.op == Pointwise::Op::kAdd) {
          x += workload_.operands.back().contents->Element(j, IsComplex(blas_.type));
        } else if (step.op == Pointwise::Op::kRelu) {
          x = std::max(x.real(), 0.0);
        } else {
          x *= (1 + std::erf(x.real() / std::numbers::sqrt2)) / 2;
        }
      }
      return x;
    };
  }

  Complex Reduced() const {
    const Matrix& x = matrices_[0];
    const bool complex = IsComplex(blas_.type);
    const auto at = [&](int operand, int64_t i) {
      const Matrix& vector = matrices_[operand];
      return workload_.operands[operand].contents->Element(
          item_ * vector.Distance() + *vector.Index(i, 0), complex);
    };
    std::complex<long double> sum = 0;
    double best = -INFINITY;
    const int64_t period =
        std::ssize(workload_.operands[0].contents->period()) / SizeOf(RealOf(blas_.type));
    for (int64_t i = 0; i < std::min(x.rows, period); ++i) {
      const auto repeats = static_cast<double>(CeilDiv(x.rows - i, period));
      const Complex value = at(0, i);
      const double absolute = std::abs(value.real()) + std::abs(value.imag());
      if (Among(kDot, kDotc)) sum += repeats * (Among(kDot) ? value : std::conj(value)) * at(1, i);
      if (Among(kNrm2)) sum += repeats * std::norm(value);
      if (Among(kAsum)) sum += repeats * absolute;
      if (Among(kSum)) sum += repeats * value;
      if (blas_.routine < kIamax) continue;
      const double merit =
          (Among(kImax, kImin) ? value.real() : absolute) * (Among(kIamin, kImin) ? -1 : 1);
      if (merit > best) std::tie(best, sum) = std::pair(merit, i);
    }
    return Complex(Among(kNrm2) ? std::sqrt(sum) : sum);
  }

  // The index in the image of a tap's input at a place, unless that is padding.
  std::optional<int64_t> Pixel(int64_t tap, int64_t place) const {
    const Patches& p = blas_.patches;
    const int64_t width =
        (p.image[1] + 2 * p.padding[1] - (p.kernel[1] - 1) * p.dilation[1] - 1) / p.stride[1] + 1;
    const std::array taps = {tap / p.kernel[1] % p.kernel[0], tap % p.kernel[1]};
    const std::array places = {place / width, place % width};
    int64_t index = tap / (p.kernel[0] * p.kernel[1]);
    for (int axis : {0, 1}) {
      const int64_t shift = p.flip ? p.kernel[axis] - 1 - taps[axis] : taps[axis];
      const int64_t at = places[axis] * p.stride[axis] + shift * p.dilation[axis] - p.padding[axis];
      if (at < 0 || at >= p.image[axis]) return std::nullopt;
      index = index * p.image[axis] + at;
    }
    return index;
  }

  Complex Patched(int64_t i) const {
    const Patches& p = blas_.patches;
    const int64_t area = p.kernel[0] * p.kernel[1];
    const int64_t taps = p.channels * area;
    const int64_t places = Among(kConvgemm) ? matrices_[2].rows / p.kernels
                                            : matrices_[Among(kIm2col) ? 1 : 0].rows / taps;
    const Entries first = Input(0);
    // The batch shares CONVGEMM's kernels.
    const Item first_item(workload_, 0, reference_);
    const Entries second = (Among(kConvgemm) ? first_item : *this).Input(1);
    const auto image = [&](int64_t tap) {
      const std::optional<int64_t> pixel = Pixel(tap, i % places);
      return pixel ? first(*pixel, 0) : 0;
    };
    if (Among(kIm2col)) return image(i / places);
    Complex sum = Among(kCol2im) ? second(i, 0) : 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      if (Among(kConvgemm)) sum += image(tap) * second(i / places * taps + tap, 0);
      if (Among(kConvgemm) || tap / area != i / (p.image[0] * p.image[1])) continue;
      for (int64_t place = 0; place < places; ++place) {
        if (Pixel(tap, place) == i) sum += first(tap * places + place, 0);
      }
    }
    return sum;
  }

  // The last column by substitution, or on the right side the last row.
  void AddSolution() {
    const bool right = Among(kTrsm) && blas_.side == Side::kRight;
    const Transpose turn = right ? Transpose::kTranspose : Transpose::kNone;
    const Entries a = Op(turn, Op(blas_.trans_a, Input(0)));
    const Entries b = Op(turn, Input(1));
    const bool lower =
        ((blas_.uplo == Triangle::kLower) == (blas_.trans_a == Transpose::kNone)) != right;
    const int64_t size = matrices_[0].rows;
    const int64_t band = matrices_[0].below + matrices_[0].above;
    const int64_t line = (right ? matrices_[1].rows : matrices_[1].columns) - 1;
    const auto row = [&](int64_t step) { return lower ? step : size - 1 - step; };
    std::vector<Complex> x(size);
    for (int64_t step = 0; step < size; ++step) {
      const int64_t i = row(step);
      Complex rest = b(i, line);
      for (int64_t known = std::max<int64_t>(step - band, 0); known < step; ++known) {
        rest -= a(i, row(known)) * x[known];
      }
      x[step] = rest / a(i, i);
      right ? Add(1, line, i, x[step]) : Add(1, i, line, x[step]);
    }
  }

  // Short runs down a column, from the corners and from random places.
  void AddSamples(int operand, const Entries& result) {
    const int runs = Among(kGemv) && matrices_[1].rows > 100'000 ? 2 : 12;
    constexpr int kRunLength = 8;
    const Matrix& matrix = matrices_[operand];
    std::mt19937_64 random(item_);
    for (int run = 0; run < runs; ++run) {
      const auto place = [&](int64_t size, int end) -> int64_t {
        return run < 4 ? (end ? size - 1 : 0) : static_cast<int64_t>(random() % size);
      };
      const int64_t top = place(std::max<int64_t>(matrix.rows - kRunLength + 1, 1), run % 2);
      const int64_t j = place(matrix.columns, run / 2);
      for (int64_t i = top; i < std::min(top + kRunLength, matrix.rows); ++i) {
        if (matrix.Index(i, j)) Add(operand, i, j, result(i, j));
      }
    }
  }

  void Add(int operand, int64_t i, int64_t j, Complex value) {
    const Matrix& matrix = matrices_[operand];
    reference_.Add(operand, item_ * matrix.Distance() + *matrix.Index(i, j), value,
                   IsComplex(workload_.operands[operand].type));
  }

  const Workload& workload_;
  const Blas& blas_;
  const std::vector<Matrix> matrices_;
  const int64_t item_;
  Reference& reference_;
};

}  // namespace

void AddBlasResults(const Workload& workload, Reference& reference) {
  for (int64_t item : reference.Items(MatricesOf(*workload.blas())[0].Distance())) {
    Item(workload, item, reference).AddResults();
  }
}

}  // namespace kiln::bench
