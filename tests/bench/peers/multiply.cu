#include "tests/bench/peers/multiply.h"

namespace kiln::bench {
namespace {

constexpr int kThreads = 256;
// Enough loads in flight to reach the memory's bandwidth.
constexpr int kEach = 4;

template <typename T>
__global__ void Multiply(T* data, const T* filter, unsigned length, unsigned count) {
  const unsigned first = blockIdx.x * kThreads * kEach + threadIdx.x;
  T x[kEach];
#pragma unroll
  for (int step = 0; step < kEach; ++step) {
    if (first + step * kThreads < count) x[step] = data[first + step * kThreads];
  }
#pragma unroll
  for (int step = 0; step < kEach; ++step) {
    const unsigned i = first + step * kThreads;
    if (i >= count) return;
    const T h = filter[i % length];
    data[i] = {x[step].x * h.x - x[step].y * h.y, x[step].x * h.y + x[step].y * h.x};
  }
}

template <typename T>
void Launch(void* data, const void* filter, unsigned length, unsigned count) {
  Multiply<<<(count - 1) / (kThreads * kEach) + 1, kThreads>>>(
      static_cast<T*>(data), static_cast<const T*>(filter), length, count);
}

}  // namespace

void MultiplyRows(void* data, const void* filter, int64_t length, int64_t rows, bool is_double) {
  (is_double ? Launch<double2> : Launch<float2>)(data, filter, length, length * rows);
}

}  // namespace kiln::bench
