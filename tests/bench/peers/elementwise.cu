#include "tests/bench/peers/elementwise.h"

namespace kiln::bench {
namespace {

using Combine = Elementwise::Combine;
using Finish = Elementwise::Finish;

constexpr int kThreads = 256;
// Enough loads in flight to reach the memory's bandwidth.
template <typename Real>
constexpr int kEach = 32 / sizeof(Real);

// Division of numbers below 2^31 by a multiplication, as a compiler does it for a constant.
struct Divisors {
  unsigned multipliers[Elementwise::kMaxRank];
  unsigned shifts[Elementwise::kMaxRank];
};

template <typename Real, typename Pair>
__device__ Pair Load(const Elementwise::Side& side, int index) {
  if (side.complex) return static_cast<const Pair*>(side.data)[index];
  return {static_cast<const Real*>(side.data)[index], 0};
}

template <typename Real, typename Pair, int kRank>
__global__ void Map(Elementwise step, Divisors divisors, unsigned count, Real scale) {
  const unsigned first = blockIdx.x * kThreads * kEach<Real> + threadIdx.x;
  Pair values[kEach<Real>];
  int operands[kEach<Real>];
#pragma unroll
  for (int k = 0; k < kEach<Real>; ++k) {
    unsigned rest = first + k * kThreads;
    bool inside = rest < count;
    int from = 0;
    operands[k] = 0;
#pragma unroll
    for (int axis = 0; axis < kRank; ++axis) {
      const unsigned next =
          axis + 1 == kRank
              ? 0
              : (__umulhi(rest, divisors.multipliers[axis]) + rest) >> divisors.shifts[axis];
      const unsigned place = rest - next * step.extents[axis];
      inside = inside && place < step.limits[axis];
      from += place * step.from.strides[axis];
      operands[k] += place * step.operand.strides[axis];
      rest = next;
    }
    values[k] = inside ? Load<Real, Pair>(step.from, from) : Pair{};
    if (!inside) operands[k] = 0;
  }
  if (step.combine != Combine::kNothing) {
#pragma unroll
    for (int k = 0; k < kEach<Real>; ++k) {
      const Pair x = {scale * values[k].x, scale * values[k].y};
      Pair h = Load<Real, Pair>(step.operand, operands[k]);
      if (step.combine == Combine::kMultiplyConjugate) h.y = -h.y;
      values[k] = step.combine == Combine::kAdd
                      ? Pair{x.x + h.x, x.y + h.y}
                      : Pair{x.x * h.x - x.y * h.y, x.x * h.y + x.y * h.x};
    }
    scale = 1;
  }
#pragma unroll
  for (int k = 0; k < kEach<Real>; ++k) {
    const unsigned i = first + k * kThreads;
    if (i >= count) return;
    Pair x = {scale * values[k].x, scale * values[k].y};
    if (step.finish == Finish::kConjugate) x.y = -x.y;
    if (step.finish == Finish::kPower) x.x = x.x * x.x + x.y * x.y;
    if (step.finish == Finish::kMagnitude) x.x = sqrt(x.x * x.x + x.y * x.y);
    if (step.finish == Finish::kRelu && x.x < 0) x.x = 0;
    if (step.to.complex) {
      static_cast<Pair*>(step.to.data)[i] = x;
    } else {
      static_cast<Real*>(step.to.data)[i] = x.x;
    }
  }
}

template <typename Real, typename Pair>
void LaunchIn(const Elementwise& step) {
  Divisors divisors = {};
  unsigned count = 1;
  for (int axis = 0; axis < step.rank; ++axis) {
    const uint64_t extent = step.extents[axis];
    unsigned& shift = divisors.shifts[axis];
    while ((uint64_t{1} << shift) < extent) ++shift;
    divisors.multipliers[axis] = (((uint64_t{1} << shift) - extent) << 32) / extent + 1;
    count *= extent;
  }
  const decltype(&Map<Real, Pair, 1>) kernels[] = {Map<Real, Pair, 1>, Map<Real, Pair, 2>,
                                                   Map<Real, Pair, 3>, Map<Real, Pair, 4>};
  kernels[step.rank - 1]<<<(count - 1) / (kThreads * kEach<Real>)+1, kThreads>>>(step, divisors,
                                                                                 count, step.scale);
}

}  // namespace

void Launch(const Elementwise& step) {
  (step.is_double ? LaunchIn<double, double2> : LaunchIn<float, float2>)(step);
}

}  // namespace kiln::bench
