/* The types of Kiln's C API. Include kiln/kiln.h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define KILN_API extern "C" __attribute__((visibility("default")))
#else
#define KILN_API __attribute__((visibility("default")))
#endif

typedef struct {
  float x, y;
} kilnComplex;
typedef kilnComplex kilnFloatComplex;
typedef struct {
  double x, y;
} kilnDoubleComplex;
/* The bits of an IEEE binary16. */
typedef struct {
  uint16_t bits;
} kilnHalf;

typedef enum {
  KILN_STATUS_SUCCESS = 0,
  /* No daemon answers, it refuses the caller, or the handle is null. */
  KILN_STATUS_NOT_INITIALIZED = 1,
  KILN_STATUS_ALLOC_FAILED = 3,
  KILN_STATUS_INVALID_VALUE = 7,
  KILN_STATUS_ARCH_MISMATCH = 8,
  KILN_STATUS_MAPPING_ERROR = 11,
  KILN_STATUS_EXECUTION_FAILED = 13,
  KILN_STATUS_INTERNAL_ERROR = 14,
  KILN_STATUS_NOT_SUPPORTED = 15
} kilnStatus_t;

/* One set of codes serves memory, BLAS and FFT calls, under the names that each has in CUDA. */
typedef kilnStatus_t kilnError_t;
#define kilnSuccess KILN_STATUS_SUCCESS

typedef enum { KILN_OP_N, KILN_OP_T, KILN_OP_C, KILN_OP_CONJG } kilnOperation_t;
typedef enum { KILN_FILL_MODE_LOWER, KILN_FILL_MODE_UPPER } kilnFillMode_t;
typedef enum { KILN_SIDE_LEFT, KILN_SIDE_RIGHT } kilnSideMode_t;
typedef enum { KILN_DIAG_NON_UNIT, KILN_DIAG_UNIT } kilnDiagType_t;
typedef enum { KILN_POINTER_MODE_HOST, KILN_POINTER_MODE_DEVICE } kilnPointerMode_t;
typedef enum { KILN_DEFAULT_MATH = 0, KILN_TF32_TENSOR_OP_MATH = 3 } kilnMath_t;

typedef enum {
  KILN_R_32F = 0,
  KILN_R_64F = 1,
  KILN_R_16F = 2,
  KILN_C_32F = 4,
  KILN_C_64F = 5,
  KILN_R_16BF = 14
} kilnDataType_t;
typedef enum {
  KILN_COMPUTE_32F = 68,
  KILN_COMPUTE_64F = 70,
  KILN_COMPUTE_32F_FAST_TF32 = 77
} kilnComputeType_t;
typedef enum { KILN_GEMM_DEFAULT = -1, KILN_GEMM_DEFAULT_TENSOR_OP = 99 } kilnGemmAlgo_t;

typedef enum {
  kilnMemcpyHostToHost,
  kilnMemcpyHostToDevice,
  kilnMemcpyDeviceToHost,
  kilnMemcpyDeviceToDevice,
  kilnMemcpyDefault
} kilnMemcpyKind;

typedef struct kilnContext* kilnHandle_t;
