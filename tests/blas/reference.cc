// The expected results. Real data runs through the complex routines, Hermitian for symmetric.
#include <cblas.h>

#include <algorithm>
#include <cmath>

#include "tests/blas/trial.h"

namespace kiln::test {
namespace {

using enum Routine;

CBLAS_TRANSPOSE Op(Transpose op) {
  return std::array{CblasNoTrans, CblasTrans, CblasConjTrans, CblasNoTrans}.at(
      static_cast<size_t>(op));
}

// A call in CBLAS's terms. p, q and r are its operands in order.
struct Reference {
  Reference(const Blas& blas, Item& item)
      : blas(blas),
        scalars(item.scalars),
        p(item.operands.front().elements.data()),
        q(item.operands[std::min<size_t>(1, item.operands.size() - 1)].elements.data()),
        r(item.operands.back().elements.data()) {}

  const Blas& blas;
  const std::vector<Number>& scalars;
  Number* p;
  Number* q;
  Number* r;
  Number alpha = scalars.empty() ? 1 : scalars[0];
  Number beta = scalars.size() < 2 ? 0 : scalars[1];
  CBLAS_ORDER order = blas.order == Order::kRowMajor ? CblasRowMajor : CblasColMajor;
  CBLAS_TRANSPOSE op = Op(blas.trans_a);
  CBLAS_SIDE side = blas.side == Side::kLeft ? CblasLeft : CblasRight;
  CBLAS_UPLO uplo = blas.uplo == Triangle::kLower ? CblasLower : CblasUpper;
  CBLAS_DIAG diag = blas.diag == Diagonal::kUnit ? CblasUnit : CblasNonUnit;
  int m = blas.m, n = blas.n, k = blas.k, incx = blas.incx, incy = blas.incy;
  int lda = blas.lda.value_or(1), ldb = blas.ldb.value_or(1), ldc = blas.ldc.value_or(1);

  Number& At(Number* vector, int i, int64_t step) const {
    return vector[step < 0 ? (n - 1 - i) * -step : i * step];
  }

  void Level3() const {
    switch (blas.routine) {
      case kGemm:
        return cblas_zgemm(order, op, Op(blas.trans_b), m, n, k, &alpha, p, lda, q, ldb, &beta, r,
                           ldc);
      case kSymm:
        return cblas_zsymm(order, side, uplo, m, n, &alpha, p, lda, q, ldb, &beta, r, ldc);
      case kHemm:
        return cblas_zhemm(order, side, uplo, m, n, &alpha, p, lda, q, ldb, &beta, r, ldc);
      case kSyrk:
        return cblas_zsyrk(order, uplo, op, n, k, &alpha, p, lda, &beta, r, ldc);
      case kHerk:
        return cblas_zherk(order, uplo, op, n, k, alpha.real(), p, lda, beta.real(), r, ldc);
      case kSyr2k:
        return cblas_zsyr2k(order, uplo, op, n, k, &alpha, p, lda, q, ldb, &beta, r, ldc);
      case kHer2k:
        return cblas_zher2k(order, uplo, op, n, k, &alpha, p, lda, q, ldb, beta.real(), r, ldc);
      case kTrmm:
        return cblas_ztrmm(order, side, uplo, op, diag, m, n, &alpha, p, lda, q, ldb);
      default:
        return cblas_ztrsm(order, side, uplo, op, diag, m, n, &alpha, p, lda, q, ldb);
    }
  }

  void Level2() const {
    switch (blas.routine) {
      case kGemv:
        return cblas_zgemv(order, op, m, n, &alpha, p, lda, q, incx, &beta, r, incy);
      case kGbmv:
        return cblas_zgbmv(order, op, m, n, blas.kl, blas.ku, &alpha, p, lda, q, incx, &beta, r,
                           incy);
      case kSymv:
      case kHemv:
        return cblas_zhemv(order, uplo, n, &alpha, p, lda, q, incx, &beta, r, incy);
      case kSbmv:
      case kHbmv:
        return cblas_zhbmv(order, uplo, n, k, &alpha, p, lda, q, incx, &beta, r, incy);
      case kSpmv:
      case kHpmv:
        return cblas_zhpmv(order, uplo, n, &alpha, p, q, incx, &beta, r, incy);
      case kTrmv:
        return cblas_ztrmv(order, uplo, op, diag, n, p, lda, q, incx);
      case kTbmv:
        return cblas_ztbmv(order, uplo, op, diag, n, k, p, lda, q, incx);
      case kTpmv:
        return cblas_ztpmv(order, uplo, op, diag, n, p, q, incx);
      case kTrsv:
        return cblas_ztrsv(order, uplo, op, diag, n, p, lda, q, incx);
      case kTbsv:
        return cblas_ztbsv(order, uplo, op, diag, n, k, p, lda, q, incx);
      case kTpsv:
        return cblas_ztpsv(order, uplo, op, diag, n, p, q, incx);
      case kGer:
        return cblas_zgeru(order, m, n, &alpha, p, incx, q, incy, r, lda);
      case kGerc:
        return cblas_zgerc(order, m, n, &alpha, p, incx, q, incy, r, lda);
      case kSyr:
      case kHer:
        return cblas_zher(order, uplo, n, alpha.real(), p, incx, r, lda);
      case kSpr:
      case kHpr:
        return cblas_zhpr(order, uplo, n, alpha.real(), p, incx, r);
      case kSyr2:
      case kHer2:
        return cblas_zher2(order, uplo, n, &alpha, p, incx, q, incy, r, lda);
      default:
        return cblas_zhpr2(order, uplo, n, &alpha, p, incx, q, incy, r);
    }
  }

  void Rotate() const {
    for (int i = 0; i < n; ++i) {
      Number& x = At(p, i, incx);
      Number& y = At(q, i, incy);
      if (blas.routine == kRot) {
        std::tie(x, y) = std::pair{alpha * x + beta * y, alpha * y - std::conj(beta) * x};
        continue;
      }
      std::array<double, 5> h{};
      std::ranges::transform(scalars, h.begin(), [](Number value) { return value.real(); });
      cblas_drotm(2, reinterpret_cast<double*>(&x), 1, reinterpret_cast<double*>(&y), 1, h.data());
    }
  }

  // The routines that OpenBLAS lacks, by their definitions.
  void Scan() const {
    const Routine routine = blas.routine;
    const auto key = [&](int i) {
      const Number x = At(p, i, incx);
      return routine == kImax   ? -x.real()
             : routine == kImin ? x.real()
                                : std::abs(x.real()) + std::abs(x.imag());
    };
    int least = 0;
    Number sum = 0;
    for (int i = 0; i < n && incx > 0; ++i) {
      sum += At(p, i, incx);
      if (key(i) < key(least)) least = i;
    }
    *r = routine == kSum ? sum : least;
  }

  void Level1() const {
    switch (blas.routine) {
      case kSwap:
        return cblas_zswap(n, p, incx, q, incy);
      case kScal:
        return cblas_zscal(n, &alpha, p, incx);
      case kCopy:
        return cblas_zcopy(n, p, incx, q, incy);
      case kAxpy:
        return cblas_zaxpy(n, &alpha, p, incx, q, incy);
      case kRot:
      case kRotm:
        return Rotate();
      case kDot:
        return cblas_zdotu_sub(n, p, incx, q, incy, r);
      case kDotc:
        return cblas_zdotc_sub(n, p, incx, q, incy, r);
      case kNrm2:
        *r = cblas_dznrm2(n, p, std::abs(incx));
        return;
      case kAsum:
        *r = cblas_dzasum(n, p, incx);
        return;
      case kIamax:
        *r = static_cast<double>(cblas_izamax(n, p, incx));
        return;
      default:
        return Scan();
    }
  }

  void Extension() const {
    if (blas.routine == kHad) {
      for (int i = 0; i < n; ++i) {
        Number& z = At(r, i, blas.incz);
        z = alpha * At(p, i, incx) * At(q, i, incy) + beta * z;
      }
      return;
    }
    const bool turned = blas.routine == kOmatcopy && IsTransposed(blas.trans_a);
    for (int i = 0; i < (turned ? n : m); ++i) {
      for (int j = 0; j < (turned ? m : n); ++j) {
        Number sum = alpha * Element(p, lda, blas.trans_a, i, j);
        if (blas.routine == kGeam) sum += beta * Element(q, ldb, blas.trans_b, i, j);
        r[Index(blas.routine == kGeam ? ldc : ldb, i, j)] = sum;
      }
    }
  }

  int Index(int ld, int i, int j) const { return order == CblasRowMajor ? i * ld + j : i + j * ld; }

  Number Element(const Number* matrix, int ld, Transpose how, int i, int j) const {
    const Number value = matrix[IsTransposed(how) ? Index(ld, j, i) : Index(ld, i, j)];
    return how == Transpose::kConjugateTranspose ? std::conj(value) : value;
  }
};

// CBLAS cannot conjugate a matrix without transposing it, so that is done to the data.
void ConjugateFactors(const Blas& blas, Item& item) {
  const Routine routine = blas.routine;
  const bool two = routine == kGemm || routine == kGeam;
  const bool one = two || IsOneOf(routine, {kTrmm, kTrsm, kGemv, kGbmv, kOmatcopy}) ||
                   (routine >= kTrmv && routine <= kTpsv);
  const auto conjugate = [](Values& values) {
    for (Number& value : values.elements) value = std::conj(value);
  };
  if (one && blas.trans_a == Transpose::kConjugate) conjugate(item.operands[0]);
  if (two && blas.trans_b == Transpose::kConjugate) conjugate(item.operands[1]);
}

}  // namespace

void RunReference(const Blas& blas, Item& item) {
  const Reference reference(blas, item);
  ConjugateFactors(blas, item);
  if (blas.routine <= kTrsm) {
    reference.Level3();
  } else if (blas.routine <= kHpr2) {
    reference.Level2();
  } else if (blas.routine <= kImin) {
    reference.Level1();
  } else {
    reference.Extension();
  }
  ConjugateFactors(blas, item);
}

}  // namespace kiln::test
