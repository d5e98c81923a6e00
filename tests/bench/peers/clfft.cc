#include <clFFT.h>

#include <algorithm>

#include "tests/bench/peers/opencl_system.h"
#include "tests/bench/workload/fft_call.h"

namespace kiln::bench {
namespace {

bool IsSupported(int64_t length) { return IsSmooth(length, 13); }

class ClFft : public OpenClSystem {
 public:
  explicit ClFft(const char* device_name) : OpenClSystem(device_name) {
    clfftSetupData setup;
    CheckCl(clfftInitSetupData(&setup));
    CheckCl(clfftSetup(&setup));
  }

  ~ClFft() override { clfftTeardown(); }

  std::vector<Call> Prepare(const Workload& workload) override {
    if (!workload.fft()) return {};
    const FftCall call(*workload.fft());
    if (!call.IsPlain() || !std::ranges::all_of(call.fft.shape, IsSupported)) return {};
    const auto fastest_first = [](const std::vector<int64_t>& values) {
      return std::vector<size_t>(values.rbegin(), values.rend());
    };
    const auto layout = [&](const FftSide& side) {
      if (call.fft.transform == Transform::kComplex) return CLFFT_COMPLEX_INTERLEAVED;
      return side.complex ? CLFFT_HERMITIAN_INTERLEAVED : CLFFT_REAL;
    };
    const auto rank = static_cast<clfftDim>(call.fft.shape.size());
    const clfftDirection direction = call.inverse ? CLFFT_BACKWARD : CLFFT_FORWARD;
    clfftPlanHandle handle = 0;
    CheckCl(clfftCreateDefaultPlan(&handle, context_, rank, fastest_first(call.fft.shape).data()));
    const std::shared_ptr<void> plan(nullptr,
                                     [handle](void*) mutable { clfftDestroyPlan(&handle); });
    CheckCl(clfftSetPlanPrecision(
        handle, call.fft.precision == Precision::kF64 ? CLFFT_DOUBLE : CLFFT_SINGLE));
    CheckCl(clfftSetLayout(handle, layout(call.input), layout(call.output)));
    CheckCl(clfftSetResultLocation(handle, call.fft.in_place ? CLFFT_INPLACE : CLFFT_OUTOFPLACE));
    CheckCl(clfftSetPlanInStride(handle, rank, fastest_first(call.input.strides).data()));
    CheckCl(clfftSetPlanOutStride(handle, rank, fastest_first(call.output.strides).data()));
    CheckCl(clfftSetPlanDistance(handle, call.input.distance, call.output.distance));
    CheckCl(clfftSetPlanBatchSize(handle, workload.batch));
    CheckCl(clfftSetPlanScale(handle, direction, 1));
    CheckCl(clfftBakePlan(handle, 1, &queue_, nullptr, nullptr));
    const auto enqueue = [this, plan, handle, direction, in_place = call.fft.in_place] {
      CheckCl(clfftEnqueueTransform(handle, direction, 1, &queue_, 0, nullptr, nullptr,
                                    &buffers_[0], in_place ? nullptr : &buffers_[1], nullptr));
    };
    return {{.enqueue = enqueue, .scale = call.scale, .spoils_input = !call.output.complex}};
  }
};

}  // namespace

System* KilnBenchSystem(const char* device_name) { return new ClFft(device_name); }

}  // namespace kiln::bench
