/* The routines of the reference BLAS, as tables from which the C API and the drop-in are made.
 *
 * A row calls X(T, R, lower, Upper, Routine, parameters...) once for each of its types: T is the
 * element type, R its real type, and the names are those of, say, dgemm_ and kilnDgemm. A parameter
 * is (kind, name), and each interface has its own C type for each kind. */
#pragma once

#include "kiln/c/types.h"

/* clang-format off */
#define KILN_FOR_REAL(X, name, ...)                   \
  X(float, float, s##name, S##name, __VA_ARGS__)      \
  X(double, double, d##name, D##name, __VA_ARGS__)
#define KILN_FOR_COMPLEX(X, name, ...)                \
  X(kilnComplex, float, c##name, C##name, __VA_ARGS__) \
  X(kilnDoubleComplex, double, z##name, Z##name, __VA_ARGS__)
#define KILN_FOR_ALL(X, ...) KILN_FOR_REAL(X, __VA_ARGS__) KILN_FOR_COMPLEX(X, __VA_ARGS__)
/* A symmetric routine for the real types, and its Hermitian twin for the complex ones. */
#define KILN_FOR_TWINS(X, real, Real, hermitian, Hermitian, ...) \
  KILN_FOR_REAL(X, real, Real, __VA_ARGS__) KILN_FOR_COMPLEX(X, hermitian, Hermitian, __VA_ARGS__)

/* Runs of parameters that recur. */
#define KILN_M_N (Size, m), (Size, n)
#define KILN_UPLO_N (Uplo, uplo), (Size, n)
#define KILN_ALPHA (Scalar, alpha)
#define KILN_A(kind) (kind, a), (Size, lda)
#define KILN_B(kind) (kind, b), (Size, ldb)
#define KILN_X(kind) (kind, x), (Size, incx)
#define KILN_Y(kind) (kind, y), (Size, incy)
#define KILN_X_BETA_Y KILN_X(In), (Scalar, beta), KILN_Y(Out)
#define KILN_BETA_C(kind) (kind, beta), (Out, c), (Size, ldc)
#define KILN_TRIANGLE (Uplo, uplo), (Op, trans_a), (Diag, diag)
#define KILN_RANK_K (Uplo, uplo), (Op, trans_a), (Size, n), (Size, k)
#define KILN_ROTATION (Size, n), KILN_X(Out), KILN_Y(Out), (Real, c), (Real, s)
#define KILN_TRSM (Side, side), KILN_TRIANGLE, KILN_M_N, KILN_ALPHA, KILN_A(In)

#define KILN_VECTOR_ROUTINES(X)                                                               \
  KILN_FOR_ALL(X, swap, kSwap, (Size, n), KILN_X(Out), KILN_Y(Out))                           \
  KILN_FOR_ALL(X, scal, kScal, (Size, n), KILN_ALPHA, KILN_X(Out))                            \
  X(kilnComplex, float, csscal, Csscal, kScal, (Size, n), (Real, alpha), KILN_X(Out))         \
  X(kilnDoubleComplex, double, zdscal, Zdscal, kScal, (Size, n), (Real, alpha), KILN_X(Out))  \
  KILN_FOR_ALL(X, copy, kCopy, (Size, n), KILN_X(In), KILN_Y(Out))                            \
  KILN_FOR_ALL(X, axpy, kAxpy, (Size, n), KILN_ALPHA, KILN_X(In), KILN_Y(Out))                \
  KILN_FOR_REAL(X, rot, kRot, KILN_ROTATION)                                                  \
  X(kilnComplex, float, csrot, Csrot, kRot, KILN_ROTATION)                                    \
  X(kilnDoubleComplex, double, zdrot, Zdrot, kRot, KILN_ROTATION)                             \
  KILN_FOR_REAL(X, rotm, kRotm, (Size, n), KILN_X(Out), KILN_Y(Out), (Five, param))

/* These give an R, an index and a T. */
#define KILN_REAL_REDUCTIONS(X)                                                 \
  KILN_FOR_REAL(X, dot, kDot, (Size, n), KILN_X(In), KILN_Y(In))                \
  KILN_FOR_REAL(X, nrm2, kNrm2, (Size, n), KILN_X(In))                          \
  X(kilnComplex, float, scnrm2, Scnrm2, kNrm2, (Size, n), KILN_X(In))           \
  X(kilnDoubleComplex, double, dznrm2, Dznrm2, kNrm2, (Size, n), KILN_X(In))    \
  KILN_FOR_REAL(X, asum, kAsum, (Size, n), KILN_X(In))                          \
  X(kilnComplex, float, scasum, Scasum, kAsum, (Size, n), KILN_X(In))           \
  X(kilnDoubleComplex, double, dzasum, Dzasum, kAsum, (Size, n), KILN_X(In))
#define KILN_INDEX_REDUCTIONS(X, name, Routine)                                 \
  X(float, float, is##name, Is##name, Routine, (Size, n), KILN_X(In))           \
  X(double, double, id##name, Id##name, Routine, (Size, n), KILN_X(In))         \
  X(kilnComplex, float, ic##name, Ic##name, Routine, (Size, n), KILN_X(In))     \
  X(kilnDoubleComplex, double, iz##name, Iz##name, Routine, (Size, n), KILN_X(In))
#define KILN_COMPLEX_REDUCTIONS(X)                                              \
  KILN_FOR_COMPLEX(X, dotu, kDot, (Size, n), KILN_X(In), KILN_Y(In))            \
  KILN_FOR_COMPLEX(X, dotc, kDotc, (Size, n), KILN_X(In), KILN_Y(In))

/* All but TRMM, to which cuBLAS gives other parameters. */
#define KILN_MATRIX_ROUTINES(X)                                                                    \
  KILN_FOR_ALL(X, gemv, kGemv, (Op, trans_a), KILN_M_N, KILN_ALPHA, KILN_A(In), KILN_X_BETA_Y)     \
  KILN_FOR_ALL(X, gbmv, kGbmv, (Op, trans_a), KILN_M_N, (Size, kl), (Size, ku), KILN_ALPHA,        \
               KILN_A(In), KILN_X_BETA_Y)                                                          \
  KILN_FOR_TWINS(X, symv, kSymv, hemv, kHemv, KILN_UPLO_N, KILN_ALPHA, KILN_A(In), KILN_X_BETA_Y)  \
  KILN_FOR_TWINS(X, sbmv, kSbmv, hbmv, kHbmv, KILN_UPLO_N, (Size, k), KILN_ALPHA, KILN_A(In),      \
                 KILN_X_BETA_Y)                                                                    \
  KILN_FOR_TWINS(X, spmv, kSpmv, hpmv, kHpmv, KILN_UPLO_N, KILN_ALPHA, (In, ap), KILN_X_BETA_Y)    \
  KILN_FOR_ALL(X, trmv, kTrmv, KILN_TRIANGLE, (Size, n), KILN_A(In), KILN_X(Out))                  \
  KILN_FOR_ALL(X, tbmv, kTbmv, KILN_TRIANGLE, (Size, n), (Size, k), KILN_A(In), KILN_X(Out))       \
  KILN_FOR_ALL(X, tpmv, kTpmv, KILN_TRIANGLE, (Size, n), (In, ap), KILN_X(Out))                    \
  KILN_FOR_ALL(X, trsv, kTrsv, KILN_TRIANGLE, (Size, n), KILN_A(In), KILN_X(Out))                  \
  KILN_FOR_ALL(X, tbsv, kTbsv, KILN_TRIANGLE, (Size, n), (Size, k), KILN_A(In), KILN_X(Out))       \
  KILN_FOR_ALL(X, tpsv, kTpsv, KILN_TRIANGLE, (Size, n), (In, ap), KILN_X(Out))                    \
  KILN_FOR_TWINS(X, ger, kGer, gerc, kGerc, KILN_M_N, KILN_ALPHA, KILN_X(In), KILN_Y(In),          \
                 KILN_A(Out))                                                                      \
  KILN_FOR_COMPLEX(X, geru, kGer, KILN_M_N, KILN_ALPHA, KILN_X(In), KILN_Y(In), KILN_A(Out))       \
  KILN_FOR_TWINS(X, syr, kSyr, her, kHer, KILN_UPLO_N, (Real, alpha), KILN_X(In), KILN_A(Out))     \
  KILN_FOR_TWINS(X, spr, kSpr, hpr, kHpr, KILN_UPLO_N, (Real, alpha), KILN_X(In), (Out, ap))       \
  KILN_FOR_TWINS(X, syr2, kSyr2, her2, kHer2, KILN_UPLO_N, KILN_ALPHA, KILN_X(In), KILN_Y(In),     \
                 KILN_A(Out))                                                                      \
  KILN_FOR_TWINS(X, spr2, kSpr2, hpr2, kHpr2, KILN_UPLO_N, KILN_ALPHA, KILN_X(In), KILN_Y(In),     \
                 (Out, ap))                                                                        \
  KILN_FOR_ALL(X, gemm, kGemm, (Op, trans_a), (Op, trans_b), KILN_M_N, (Size, k), KILN_ALPHA,      \
               KILN_A(In), KILN_B(In), KILN_BETA_C(Scalar))                                        \
  KILN_FOR_ALL(X, symm, kSymm, (Side, side), (Uplo, uplo), KILN_M_N, KILN_ALPHA, KILN_A(In),       \
               KILN_B(In), KILN_BETA_C(Scalar))                                                    \
  KILN_FOR_COMPLEX(X, hemm, kHemm, (Side, side), (Uplo, uplo), KILN_M_N, KILN_ALPHA, KILN_A(In),   \
                   KILN_B(In), KILN_BETA_C(Scalar))                                                \
  KILN_FOR_ALL(X, syrk, kSyrk, KILN_RANK_K, KILN_ALPHA, KILN_A(In), KILN_BETA_C(Scalar))           \
  KILN_FOR_COMPLEX(X, herk, kHerk, KILN_RANK_K, (Real, alpha), KILN_A(In), KILN_BETA_C(Real))      \
  KILN_FOR_ALL(X, syr2k, kSyr2k, KILN_RANK_K, KILN_ALPHA, KILN_A(In), KILN_B(In),                  \
               KILN_BETA_C(Scalar))                                                                \
  KILN_FOR_COMPLEX(X, her2k, kHer2k, KILN_RANK_K, KILN_ALPHA, KILN_A(In), KILN_B(In),              \
                   KILN_BETA_C(Real))                                                              \
  KILN_FOR_ALL(X, trsm, kTrsm, KILN_TRSM, KILN_B(Out))

/* KILN_EACH(F, context, (kind, name)...) is F(context, kind, name) for each, with commas between. */
#define KILN_EACH(F, context, ...)                                                             \
  KILN_EACH_PICK(__VA_ARGS__, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, ) \
  (F, context, __VA_ARGS__)
#define KILN_EACH_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, N, ...) KILN_EACH_##N
#define KILN_UNWRAP(...) __VA_ARGS__
#define KILN_APPLY(F, ...) F(__VA_ARGS__)
#define KILN_EACH_1(F, c, p) KILN_APPLY(F, KILN_UNWRAP c, KILN_UNWRAP p)
#define KILN_EACH_2(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_1(F, c, __VA_ARGS__)
#define KILN_EACH_3(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_2(F, c, __VA_ARGS__)
#define KILN_EACH_4(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_3(F, c, __VA_ARGS__)
#define KILN_EACH_5(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_4(F, c, __VA_ARGS__)
#define KILN_EACH_6(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_5(F, c, __VA_ARGS__)
#define KILN_EACH_7(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_6(F, c, __VA_ARGS__)
#define KILN_EACH_8(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_7(F, c, __VA_ARGS__)
#define KILN_EACH_9(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_8(F, c, __VA_ARGS__)
#define KILN_EACH_10(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_9(F, c, __VA_ARGS__)
#define KILN_EACH_11(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_10(F, c, __VA_ARGS__)
#define KILN_EACH_12(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_11(F, c, __VA_ARGS__)
#define KILN_EACH_13(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_12(F, c, __VA_ARGS__)
#define KILN_EACH_14(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_13(F, c, __VA_ARGS__)
#define KILN_EACH_15(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_14(F, c, __VA_ARGS__)
#define KILN_EACH_16(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_15(F, c, __VA_ARGS__)
#define KILN_EACH_17(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_16(F, c, __VA_ARGS__)
#define KILN_EACH_18(F, c, p, ...) KILN_EACH_1(F, c, p), KILN_EACH_17(F, c, __VA_ARGS__)
/* clang-format on */
