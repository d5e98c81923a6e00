/* FFT plans in Kiln's C API, with cuFFT's conventions. Include kiln/kiln.h. */
#pragma once

#include "kiln/c/types.h"

typedef struct kilnfftPlan* kilnfftHandle;
typedef kilnStatus_t kilnfftResult;
#define KILNFFT_SUCCESS KILN_STATUS_SUCCESS

typedef float kilnfftReal;
typedef double kilnfftDoubleReal;
typedef kilnComplex kilnfftComplex;
typedef kilnDoubleComplex kilnfftDoubleComplex;

typedef enum {
  KILNFFT_R2C = 0x2a,
  KILNFFT_C2R = 0x2c,
  KILNFFT_C2C = 0x29,
  KILNFFT_D2Z = 0x6a,
  KILNFFT_Z2D = 0x6c,
  KILNFFT_Z2Z = 0x69
} kilnfftType;
enum { KILNFFT_FORWARD = -1, KILNFFT_INVERSE = 1 };

/* The last size is the fastest. A real transform in place pads each row to n / 2 + 1 complex
 * values. */
KILN_API kilnfftResult kilnfftPlan1d(kilnfftHandle* plan, int nx, kilnfftType type, int batch);
KILN_API kilnfftResult kilnfftPlan2d(kilnfftHandle* plan, int nx, int ny, kilnfftType type);
KILN_API kilnfftResult kilnfftPlan3d(kilnfftHandle* plan, int nx, int ny, int nz, kilnfftType type);
/* The embeddings are the allocated sizes. If either is null, both arrays are dense, whatever the
 * strides and distances. */
KILN_API kilnfftResult kilnfftPlanMany(kilnfftHandle* plan, int rank, const int* n,
                                       const int* inembed, int istride, int idist,
                                       const int* onembed, int ostride, int odist, kilnfftType type,
                                       int batch);
KILN_API kilnfftResult kilnfftDestroy(kilnfftHandle plan);

/* Neither direction is normalised. Equal pointers run in place; otherwise the input is kept. */
KILN_API kilnfftResult kilnfftExecC2C(kilnfftHandle plan, const kilnComplex* in, kilnComplex* out,
                                      int direction);
KILN_API kilnfftResult kilnfftExecR2C(kilnfftHandle plan, const float* in, kilnComplex* out);
KILN_API kilnfftResult kilnfftExecC2R(kilnfftHandle plan, const kilnComplex* in, float* out);
KILN_API kilnfftResult kilnfftExecZ2Z(kilnfftHandle plan, const kilnDoubleComplex* in,
                                      kilnDoubleComplex* out, int direction);
KILN_API kilnfftResult kilnfftExecD2Z(kilnfftHandle plan, const double* in, kilnDoubleComplex* out);
KILN_API kilnfftResult kilnfftExecZ2D(kilnfftHandle plan, const kilnDoubleComplex* in, double* out);
