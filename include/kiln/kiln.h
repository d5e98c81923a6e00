/* Kiln's C API, in the style of cuBLAS and cuFFT. A process has one connection, to the daemon that
 * KILN_ADDRESS names. Every call is thread-safe, and complete when it returns. */
#pragma once

#include "kiln/c/blas.h"
#include "kiln/c/fft.h"
#include "kiln/c/types.h"

KILN_API const char* kilnGetStatusName(kilnStatus_t status);
KILN_API const char* kilnGetStatusString(kilnStatus_t status);
KILN_API const char* kilnGetErrorString(kilnError_t error);
/* Why this thread's last failed call failed. Valid until the next one does. */
KILN_API const char* kilnGetLastMessage(void);

KILN_API kilnError_t kilnGetDeviceCount(int* count);
/* Where this thread's allocations go. At first, device 0. */
KILN_API kilnError_t kilnSetDevice(int device);
KILN_API kilnError_t kilnGetDevice(int* device);
KILN_API kilnError_t kilnDeviceSynchronize(void);

/* A device pointer can be offset, but not dereferenced. The memory starts as zeros. */
KILN_API kilnError_t kilnMalloc(void** pointer, size_t bytes);
KILN_API kilnError_t kilnFree(void* pointer);
/* Host memory that a local daemon reaches without a copy. */
KILN_API kilnError_t kilnMallocHost(void** pointer, size_t bytes);
KILN_API kilnError_t kilnFreeHost(void* pointer);
KILN_API kilnError_t kilnMemcpy(void* to, const void* from, size_t bytes, kilnMemcpyKind kind);
KILN_API kilnError_t kilnMemset(void* pointer, int value, size_t bytes);

/* Set copies to the device and Get from it. Matrices are column-major. */
KILN_API kilnStatus_t kilnSetVector(int n, int element_bytes, const void* x, int incx, void* y,
                                    int incy);
KILN_API kilnStatus_t kilnGetVector(int n, int element_bytes, const void* x, int incx, void* y,
                                    int incy);
KILN_API kilnStatus_t kilnSetMatrix(int rows, int columns, int element_bytes, const void* a,
                                    int lda, void* b, int ldb);
KILN_API kilnStatus_t kilnGetMatrix(int rows, int columns, int element_bytes, const void* a,
                                    int lda, void* b, int ldb);

KILN_API kilnStatus_t kilnCreate(kilnHandle_t* handle);
KILN_API kilnStatus_t kilnDestroy(kilnHandle_t handle);
/* Scalars and results may lie in host or device memory in either mode. */
KILN_API kilnStatus_t kilnSetPointerMode(kilnHandle_t handle, kilnPointerMode_t mode);
KILN_API kilnStatus_t kilnGetPointerMode(kilnHandle_t handle, kilnPointerMode_t* mode);
KILN_API kilnStatus_t kilnSetMathMode(kilnHandle_t handle, kilnMath_t mode);
KILN_API kilnStatus_t kilnGetMathMode(kilnHandle_t handle, kilnMath_t* mode);

static inline kilnComplex make_kilnComplex(float x, float y) {
  const kilnComplex value = {x, y};
  return value;
}
static inline kilnDoubleComplex make_kilnDoubleComplex(double x, double y) {
  const kilnDoubleComplex value = {x, y};
  return value;
}

#ifdef __cplusplus
template <typename T>
kilnError_t kilnMalloc(T** pointer, size_t bytes) {
  return kilnMalloc(reinterpret_cast<void**>(pointer), bytes);
}
template <typename T>
kilnError_t kilnMallocHost(T** pointer, size_t bytes) {
  return kilnMallocHost(reinterpret_cast<void**>(pointer), bytes);
}
#endif
