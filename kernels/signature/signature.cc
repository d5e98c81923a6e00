#include "kernels/signature/signature.h"

#include <array>
#include <utility>

#include "kernels/signature/routines.h"

namespace kiln {
namespace {

using Form = BlasArray::Form;
using Use = BlasArray::Use;
using enum Routine;

constexpr BlasScalar kAlpha{"alpha", 1};
constexpr BlasScalar kBeta{"beta", 0};
constexpr BlasScalar kRealAlpha{"alpha", 1, true};
constexpr BlasScalar kRealBeta{"beta", 0, true};

BlasArray As(Use use, BlasArray array, std::optional<int> weight = {}) {
  array.use = use;
  array.weight = weight;
  return array;
}
BlasArray TimesAlpha(const BlasArray& array) { return As(Use::kRead, array, 0); }
BlasArray TimesBeta(const BlasArray& array) { return As(Use::kUpdate, array, 1); }
BlasArray Updated(const BlasArray& array) { return As(Use::kUpdate, array); }

// A matrix that is rows x columns after `op`.
BlasArray General(BlasArray array, int64_t rows, int64_t columns, Transpose op = Transpose::kNone) {
  if (Transposes(op)) std::swap(rows, columns);
  array.form = Form::kGeneral;
  array.rows = rows;
  array.columns = columns;
  return array;
}

BlasArray Square(const BlasArray& array, int64_t n, Form form = Form::kTriangle) {
  BlasArray square = General(array, n, n);
  square.form = form;
  return square;
}

// The matrix of a routine of level 2.
BlasArray MatrixOf(const Blas& blas) {
  BlasArray a{.name = "a", .step_name = "lda", .step = blas.lda};
  switch (blas.routine) {
    case kGemv:
    case kGer:
    case kGerc:
      return General(a, blas.m, blas.n);
    case kGbmv:
      a = General(a, blas.m, blas.n);
      a.form = Form::kBand;
      a.below = blas.kl;
      a.above = blas.ku;
      return a;
    case kSbmv:
    case kHbmv:
    case kTbmv:
    case kTbsv:
      (blas.uplo == Triangle::kLower ? a.below : a.above) = blas.k;
      return Square(a, blas.n, Form::kBand);
    case kSpmv:
    case kHpmv:
    case kTpmv:
    case kTpsv:
    case kSpr:
    case kSpr2:
    case kHpr:
    case kHpr2:
      return Square({.name = "a"}, blas.n, Form::kPacked);
    default:
      return Square(a, blas.n);
  }
}

BlasSignature OfMatrices(const Blas& blas) {
  const BlasArray a{.name = "a", .step_name = "lda", .step = blas.lda};
  const BlasArray b{.name = "b", .step_name = "ldb", .step = blas.ldb};
  const BlasArray c{.name = "c", .step_name = "ldc", .step = blas.ldc};
  const auto [m, n, k] = std::array{blas.m, blas.n, blas.k};
  const Transpose op = blas.trans_a;
  const BlasArray side = TimesAlpha(Square(a, blas.side == Side::kLeft ? m : n));
  switch (blas.routine) {
    case kGemm:
      return {{TimesAlpha(General(a, m, k, op)), TimesAlpha(General(b, k, n, blas.trans_b)),
               TimesBeta(General(c, m, n))},
              {kAlpha, kBeta}};
    case kSymm:
    case kHemm:
      return {{side, TimesAlpha(General(b, m, n)), TimesBeta(General(c, m, n))}, {kAlpha, kBeta}};
    case kSyrk:
    case kHerk:
      return {
          {TimesAlpha(General(a, n, k, op)), Updated(Square(c, n))},
          {blas.routine == kHerk ? kRealAlpha : kAlpha, blas.routine == kHerk ? kRealBeta : kBeta}};
    case kSyr2k:
    case kHer2k:
      return {{TimesAlpha(General(a, n, k, op)), TimesAlpha(General(b, n, k, op)),
               Updated(Square(c, n))},
              {kAlpha, blas.routine == kHer2k ? kRealBeta : kBeta}};
    case kOmatcopy:
      return {{TimesAlpha(General(a, m, n)),
               As(Use::kWrite, General(b, (Transposes(op) ? n : m) + blas.kl,
                                       (Transposes(op) ? m : n) + blas.ku))},
              {kAlpha}};
    case kGeam:
      return {{TimesAlpha(General(a, m, n, op)), As(Use::kRead, General(b, m, n, blas.trans_b), 1),
               As(Use::kWrite, General(c, m, n))},
              {kAlpha, kBeta}};
    default:
      return {{side, As(Use::kUpdate, General(b, m, n), 0)}, {kAlpha}};
  }
}

BlasSignature OfLevel2(const Blas& blas, BlasArray x, BlasArray y) {
  const BlasArray a = MatrixOf(blas);
  const Routine routine = blas.routine;
  if (KindOf(routine) == RoutineKind::kVectorProduct) {
    if (routine == kGemv || routine == kGbmv) (Transposes(blas.trans_a) ? x : y).rows = blas.m;
    return {{TimesAlpha(a), TimesAlpha(x), TimesBeta(y)}, {kAlpha, kBeta}};
  }
  if (KindOf(routine) == RoutineKind::kVectorTriangle) return {{a, Updated(x)}, {}};
  if (routine == kSyr || routine == kSpr) return {{TimesAlpha(x), Updated(a)}, {kAlpha}};
  if (routine == kHer || routine == kHpr) return {{TimesAlpha(x), Updated(a)}, {kRealAlpha}};
  x.rows = a.rows;
  return {{TimesAlpha(x), TimesAlpha(y), Updated(a)}, {kAlpha}};
}

BlasSignature OfLevel1(const Blas& blas, BlasArray x, const BlasArray& y) {
  const BlasArray result{.name = "result", .form = Form::kResult, .rows = 1, .use = Use::kWrite};
  switch (blas.routine) {
    case kSwap:
      return {{Updated(x), Updated(y)}, {}};
    case kCopy:
      return {{x, As(Use::kWrite, y)}, {}};
    case kAxpy:
      return {{TimesAlpha(x), Updated(y)}, {kAlpha}};
    case kRot:
      return {{Updated(x), Updated(y)}, {{"c", 1, true}, {"s", 0}}};
    case kRotm:
      return {{Updated(x), Updated(y)},
              {{"flag", -2, true},
               {"h11", 0, true},
               {"h21", 0, true},
               {"h12", 0, true},
               {"h22", 0, true}}};
    case kHad:
      return {{TimesAlpha(x), TimesAlpha(y),
               TimesBeta({.name = "z", .rows = blas.n, .step_name = "incz", .step = blas.incz})},
              {kAlpha, kBeta}};
    case kDot:
    case kDotc:
      return {{x, y, result}, {}};
    case kNrm2:
      return {{x, result}, {}};
    default:
      if (blas.incx <= 0) x.rows = 0;
      if (blas.routine == kScal) return {{Updated(x)}, {kAlpha}};
      return {{x, result}, {}};
  }
}

}  // namespace

int LevelOf(Routine routine) {
  const RoutineKind kind = KindOf(routine);
  return kind < RoutineKind::kVectorProduct ? 1 : kind < RoutineKind::kProduct ? 2 : 3;
}

BlasSignature SignatureOf(const Blas& blas) {
  if (blas.routine > kLastRoutine || KindOf(blas.routine) == RoutineKind::kPatches) return {};
  const int level = LevelOf(blas.routine);
  if (level == 3) return OfMatrices(blas);
  const BlasArray x{.name = "x", .rows = blas.n, .step_name = "incx", .step = blas.incx};
  const BlasArray y{.name = "y", .rows = blas.n, .step_name = "incy", .step = blas.incy};
  return level == 2 ? OfLevel2(blas, x, y) : OfLevel1(blas, x, y);
}

bool IsEmpty(const Blas& blas, const BlasSignature& signature) {
  const auto is_empty = [](const BlasArray& array) {
    return array.rows == 0 || array.columns == 0;
  };
  if (LevelOf(blas.routine) == 2) return std::ranges::any_of(signature.arrays, is_empty);
  return is_empty(signature.arrays.back());
}

bool TakesItsTranspose(const Blas& blas) {
  if (!IsComplex(blas.type) || blas.routine < kSyrk || blas.routine > kHer2k) return true;
  const bool hermitian = blas.routine == kHerk || blas.routine == kHer2k;
  return blas.trans_a == Transpose::kNone ||
         blas.trans_a == (hermitian ? Transpose::kConjugateTranspose : Transpose::kTranspose);
}

}  // namespace kiln
