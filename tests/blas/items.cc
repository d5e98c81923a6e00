// Test data for each routine. The shapes are worked out here anew, not taken from the planner.
#include <algorithm>
#include <cmath>

#include "kernels/core/types.h"
#include "tests/blas/trial.h"

namespace kiln::test {
namespace {

using enum Routine;

class Maker {
 public:
  Maker(Blas& blas, int64_t padding, Draws& draws)
      : blas_(blas), padding_(padding), draws_(draws) {}

  Values Vector(int64_t n, int64_t step) {
    Values values = Unused(n == 0 ? 0 : 1 + (n - 1) * std::abs(step));
    for (int64_t i = 0; i < n; ++i) values.elements[i * std::abs(step)] = draws_.Value(blas_.type);
    return values;
  }

  Values General(std::optional<int64_t>& ld, int64_t m, int64_t n, Transpose op = {}) {
    if (IsTransposed(op)) std::swap(m, n);
    if (blas_.order == Order::kRowMajor) std::swap(m, n);
    ld = std::max<int64_t>(m, 1) + padding_;
    Values values = Unused(*ld * n);
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = 0; i < m; ++i) values.elements[i + j * *ld] = draws_.Value(blas_.type);
    }
    return values;
  }

  Values Band(int64_t m, int64_t n, int64_t below, int64_t above) {
    if (blas_.order == Order::kRowMajor) {
      std::swap(m, n);
      std::swap(below, above);
    }
    blas_.lda = below + above + 1 + padding_;
    Values values = Unused(*blas_.lda * n);
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = std::max<int64_t>(j - above, 0); i < std::min(m, j + below + 1); ++i) {
        values.elements[above + i - j + j * *blas_.lda] = Element(i == j, below + above + 1);
      }
    }
    return values;
  }

  Values Triangle(std::optional<int64_t>& ld, int64_t n, bool packed = false) {
    const bool lower = (blas_.uplo == Triangle::kLower) == (blas_.order == Order::kColumnMajor);
    if (!packed) ld = std::max<int64_t>(n, 1) + padding_;
    Values values = Unused(packed ? n * (n + 1) / 2 : *ld * n);
    int64_t next = 0;
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = lower ? j : 0; i < (lower ? n : j + 1); ++i) {
        values.elements[packed ? next++ : i + j * *ld] = Element(i == j, n);
      }
    }
    return values;
  }

  // The square matrix of a routine of level 2.
  Values Square() {
    const Routine routine = blas_.routine;
    if (IsOneOf(routine, {kSbmv, kHbmv, kTbmv, kTbsv})) {
      const int64_t below = blas_.uplo == Triangle::kLower ? blas_.k : 0;
      return Band(blas_.n, blas_.n, below, blas_.k - below);
    }
    return Triangle(blas_.lda, blas_.n,
                    IsOneOf(routine, {kSpmv, kHpmv, kTpmv, kTpsv, kSpr, kSpr2, kHpr, kHpr2}));
  }

 private:
  Values Unused(int64_t count) const { return {blas_.type, std::vector(count, kUnused)}; }

  // A triangle that is solved is well conditioned.
  Number Element(bool on_diagonal, int64_t width) {
    const bool solved = IsOneOf(blas_.routine, {kTrsm, kTrsv, kTbsv, kTpsv});
    const bool triangular = solved || IsOneOf(blas_.routine, {kTrmm, kTrmv, kTbmv, kTpmv});
    if (triangular && on_diagonal && blas_.diag == Diagonal::kUnit) return kUnused;
    const Number value = draws_.Value(blas_.type);
    if (!solved) return value;
    if (on_diagonal) return {value.real() < 0 ? -1.5 : 1.25, value.imag()};
    return value * std::ldexp(1.0, -std::ilogb(width) / 2 - 3);
  }

  Blas& blas_;
  int64_t padding_;
  Draws& draws_;
};

std::vector<Values> MatrixOperands(Blas& blas, Maker& make) {
  const auto [m, n, k] = std::array{blas.m, blas.n, blas.k};
  const Transpose op = blas.trans_a;
  const int64_t side = blas.side == Side::kLeft ? m : n;
  switch (blas.routine) {
    case kGemm:
      return {make.General(blas.lda, m, k, op), make.General(blas.ldb, k, n, blas.trans_b),
              make.General(blas.ldc, m, n)};
    case kSymm:
    case kHemm:
      return {make.Triangle(blas.lda, side), make.General(blas.ldb, m, n),
              make.General(blas.ldc, m, n)};
    case kSyrk:
    case kHerk:
      return {make.General(blas.lda, n, k, op), make.Triangle(blas.ldc, n)};
    case kSyr2k:
    case kHer2k:
      return {make.General(blas.lda, n, k, op), make.General(blas.ldb, n, k, op),
              make.Triangle(blas.ldc, n)};
    case kOmatcopy:
      return {make.General(blas.lda, m, n), make.General(blas.ldb, m, n, op)};
    case kGeam:
      return {make.General(blas.lda, m, n, op), make.General(blas.ldb, m, n, blas.trans_b),
              make.General(blas.ldc, m, n)};
    default:
      return {make.Triangle(blas.lda, side), make.General(blas.ldb, m, n)};
  }
}

std::vector<Values> Operands(Blas& blas, Maker& make) {
  const Routine routine = blas.routine;
  if (routine <= kTrsm || IsOneOf(routine, {kOmatcopy, kGeam})) return MatrixOperands(blas, make);
  const auto [m, n] = std::array{blas.m, blas.n};
  const bool transposed = IsTransposed(blas.trans_a);
  if (routine <= kGbmv) {
    return {routine == kGemv ? make.General(blas.lda, m, n) : make.Band(m, n, blas.kl, blas.ku),
            make.Vector(transposed ? m : n, blas.incx), make.Vector(transposed ? n : m, blas.incy)};
  }
  const Values x = make.Vector(n, blas.incx);
  const Values y = make.Vector(n, blas.incy);
  if (routine <= kHpmv) return {make.Square(), x, y};
  if (routine <= kTpsv) return {make.Square(), x};
  if (routine <= kGerc) return {make.Vector(m, blas.incx), y, make.General(blas.lda, m, n)};
  if (IsOneOf(routine, {kSyr, kSpr, kHer, kHpr})) return {x, make.Square()};
  if (routine <= kHpr2) return {x, y, make.Square()};
  if (routine == kScal) return {x};
  if (routine <= kRotm) return {x, y};
  if (routine == kHad) return {x, y, make.Vector(n, blas.incz)};
  Values result{routine >= kIamax ? Type::kI64 : blas.type, {kUnused}};
  if (routine == kNrm2 || routine == kAsum) result.type = RealOf(blas.type);
  if (routine <= kDotc) return {x, y, result};
  return {x, result};
}

}  // namespace

Number Draws::Value(Type type) {
  const int64_t steps = SizeOf(type) == 2 ? 128 : IsDouble(type) ? int64_t{1} << 52 : 1 << 23;
  const auto part = [&] {
    return static_cast<double>(Between(-steps, steps)) / static_cast<double>(steps);
  };
  return {part(), IsComplex(type) ? part() : 0};
}

std::vector<bool> RealScalars(Routine routine) {
  if (routine == kHerk) return {true, true};
  if (routine == kHer2k) return {false, true};
  if (routine == kHer || routine == kHpr) return {true};
  if (routine == kRot) return {true, false};
  if (routine == kRotm) return {true, true, true, true, true};
  if (IsOneOf(routine, {kTrmm, kTrsm, kScal, kAxpy, kOmatcopy})) return {false};
  if (routine >= kGer && routine <= kHpr2) return {false};
  if (routine <= kHpmv || routine >= kGeam) return {false, false};
  return {};
}

Item DrawItem(Blas& blas, const std::vector<Number>& scalars, int64_t padding, Draws& draws) {
  Maker maker(blas, padding, draws);
  return {Operands(blas, maker), scalars};
}

}  // namespace kiln::test
