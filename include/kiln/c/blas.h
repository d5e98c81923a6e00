/* BLAS in Kiln's C API. Each routine has the name and the parameters of its cuBLAS twin, with
 * "kiln" for "cublas": kilnSgemm, kilnDznrm2, kilnIsamax. Include kiln/kiln.h. */
#pragma once

#include "kiln/c/routines.h"
#include "kiln/c/types.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define KILN_C_Op(T, R) kilnOperation_t
#define KILN_C_Uplo(T, R) kilnFillMode_t
#define KILN_C_Side(T, R) kilnSideMode_t
#define KILN_C_Diag(T, R) kilnDiagType_t
#define KILN_C_Size(T, R) int
#define KILN_C_Scalar(T, R) const T*
#define KILN_C_Real(T, R) const R*
#define KILN_C_Five(T, R) const R*
#define KILN_C_In(T, R) const T*
#define KILN_C_Out(T, R) T*
#define KILN_C_Result(T, R) T*
#define KILN_C_RealResult(T, R) R*
#define KILN_C_Index(T, R) int*
#define KILN_C_Stride(T, R) long long
#define KILN_C_InList(T, R) const T* const*
#define KILN_C_OutList(T, R) T* const*
#define KILN_C_Batch(T, R) int
#define KILN_C_PARAMETER(T, R, kind, name) KILN_C_##kind(T, R) name
#define KILN_C_FUNCTION(T, R, Upper, ...) \
  KILN_API kilnStatus_t kiln##Upper(kilnHandle_t handle, KILN_EACH(KILN_C_PARAMETER, (T, R), __VA_ARGS__))

#define KILN_GEMM_START (Op, trans_a), (Op, trans_b), KILN_M_N, (Size, k), KILN_ALPHA
#define KILN_FOR_ALL_AND_HALF(X, name, ...) \
  KILN_FOR_ALL(X, name, __VA_ARGS__) X(kilnHalf, kilnHalf, h##name, H##name, __VA_ARGS__)

/* What cuBLAS adds to the reference. Lists of pointers may lie in host or device memory. */
#define KILN_EXTRA_ROUTINES(X)                                                                     \
  KILN_FOR_COMPLEX(X, rot, kRot, (Size, n), KILN_X(Out), KILN_Y(Out), (Real, c), (Scalar, s))      \
  KILN_FOR_COMPLEX(X, symv, kSymv, KILN_UPLO_N, KILN_ALPHA, KILN_A(In), KILN_X_BETA_Y)             \
  KILN_FOR_COMPLEX(X, syr, kSyr, KILN_UPLO_N, KILN_ALPHA, KILN_X(In), KILN_A(Out))                 \
  KILN_FOR_COMPLEX(X, syr2, kSyr2, KILN_UPLO_N, KILN_ALPHA, KILN_X(In), KILN_Y(In), KILN_A(Out))   \
  KILN_FOR_ALL(X, trmm, kTrmm, KILN_TRSM, KILN_B(In), (Out, c), (Size, ldc))                       \
  KILN_FOR_ALL(X, geam, kGeam, (Op, trans_a), (Op, trans_b), KILN_M_N, KILN_ALPHA, KILN_A(In),     \
               (Scalar, beta), KILN_B(In), (Out, c), (Size, ldc))                                  \
  X(kilnHalf, kilnHalf, hgemm, Hgemm, kGemm, KILN_GEMM_START, KILN_A(In), KILN_B(In),              \
    KILN_BETA_C(Scalar))                                                                           \
  KILN_FOR_ALL_AND_HALF(X, gemmStridedBatched, kGemm, KILN_GEMM_START, KILN_A(In),                 \
               (Stride, stride_a), KILN_B(In), (Stride, stride_b), KILN_BETA_C(Scalar),            \
               (Stride, stride_c), (Batch, batch))                                                 \
  KILN_FOR_ALL_AND_HALF(X, gemmBatched, kGemm, KILN_GEMM_START, KILN_A(InList), KILN_B(InList),    \
               (Scalar, beta), (OutList, c), (Size, ldc), (Batch, batch))                          \
  KILN_FOR_ALL(X, gemvStridedBatched, kGemv, (Op, trans_a), KILN_M_N, KILN_ALPHA, KILN_A(In),      \
               (Stride, stride_a), KILN_X(In), (Stride, stride_x), (Scalar, beta), KILN_Y(Out),    \
               (Stride, stride_y), (Batch, batch))                                                 \
  KILN_FOR_ALL(X, gemvBatched, kGemv, (Op, trans_a), KILN_M_N, KILN_ALPHA, KILN_A(InList),         \
               KILN_X(InList), (Scalar, beta), KILN_Y(OutList), (Batch, batch))                    \
  KILN_FOR_ALL(X, trsmBatched, kTrsm, (Side, side), KILN_TRIANGLE, KILN_M_N, KILN_ALPHA,           \
               KILN_A(InList), KILN_B(OutList), (Batch, batch))

/* Applies KILN_C_ROUTINE, defined for the occasion, to every routine. Indices count from 1. */
#define KILN_C_WITH_REAL(...) KILN_C_ROUTINE(__VA_ARGS__, (RealResult, result))
#define KILN_C_WITH_COMPLEX(...) KILN_C_ROUTINE(__VA_ARGS__, (Result, result))
#define KILN_C_WITH_INDEX(...) KILN_C_ROUTINE(__VA_ARGS__, (Index, result))
#define KILN_C_ROUTINES                                  \
  KILN_VECTOR_ROUTINES(KILN_C_ROUTINE)                   \
  KILN_MATRIX_ROUTINES(KILN_C_ROUTINE)                   \
  KILN_EXTRA_ROUTINES(KILN_C_ROUTINE)                    \
  KILN_REAL_REDUCTIONS(KILN_C_WITH_REAL)                 \
  KILN_COMPLEX_REDUCTIONS(KILN_C_WITH_COMPLEX)           \
  KILN_INDEX_REDUCTIONS(KILN_C_WITH_INDEX, amax, kIamax) \
  KILN_INDEX_REDUCTIONS(KILN_C_WITH_INDEX, amin, kIamin)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#define KILN_C_ROUTINE(T, R, lower, Upper, Routine, ...) KILN_C_FUNCTION(T, R, Upper, __VA_ARGS__);
KILN_C_ROUTINES
#undef KILN_C_ROUTINE

/* These run on the host. */
KILN_API kilnStatus_t kilnSrotg(kilnHandle_t handle, float* a, float* b, float* c, float* s);
KILN_API kilnStatus_t kilnDrotg(kilnHandle_t handle, double* a, double* b, double* c, double* s);
KILN_API kilnStatus_t kilnCrotg(kilnHandle_t handle, kilnComplex* a, kilnComplex* b, float* c,
                                kilnComplex* s);
KILN_API kilnStatus_t kilnZrotg(kilnHandle_t handle, kilnDoubleComplex* a, kilnDoubleComplex* b,
                                double* c, kilnDoubleComplex* s);
KILN_API kilnStatus_t kilnSrotmg(kilnHandle_t handle, float* d1, float* d2, float* x1,
                                 const float* y1, float* param);
KILN_API kilnStatus_t kilnDrotmg(kilnHandle_t handle, double* d1, double* d2, double* x1,
                                 const double* y1, double* param);

/* a and b have one type, which c shares or, for the 16-bit types, widens to KILN_R_32F. The scalars
 * have c's type, or are floats if that has 16 bits. */
KILN_API kilnStatus_t kilnGemmEx(kilnHandle_t handle, kilnOperation_t trans_a,
                                 kilnOperation_t trans_b, int m, int n, int k, const void* alpha,
                                 const void* a, kilnDataType_t a_type, int lda, const void* b,
                                 kilnDataType_t b_type, int ldb, const void* beta, void* c,
                                 kilnDataType_t c_type, int ldc, kilnComputeType_t compute,
                                 kilnGemmAlgo_t algorithm);
KILN_API kilnStatus_t kilnGemmStridedBatchedEx(
    kilnHandle_t handle, kilnOperation_t trans_a, kilnOperation_t trans_b, int m, int n, int k,
    const void* alpha, const void* a, kilnDataType_t a_type, int lda, long long stride_a,
    const void* b, kilnDataType_t b_type, int ldb, long long stride_b, const void* beta, void* c,
    kilnDataType_t c_type, int ldc, long long stride_c, int batch, kilnComputeType_t compute,
    kilnGemmAlgo_t algorithm);
