#include <vkFFT.h>

#include "tests/bench/peers/opencl_system.h"
#include "tests/bench/workload/fft_call.h"

namespace kiln::bench {
namespace {

class VkFft : public OpenClSystem {
 public:
  using OpenClSystem::OpenClSystem;

  std::vector<Call> Prepare(const Workload& workload) override {
    if (!workload.fft()) return {};
    const FftCall call(*workload.fft());
    if (!call.IsPlain() || !call.fft.input.strides.empty()) return {};
    // Its main buffer holds the complex side, and its input buffer the other side.
    const bool to_real = !call.output.complex;
    const int main = to_real ? 0 : call.output.operand;
    const int other = to_real ? call.output.operand : 0;
    main_bytes_ = workload.operands[main].bytes;
    other_bytes_ = workload.operands[other].bytes;

    VkFFTConfiguration configuration = {};
    configuration.FFTdim = call.fft.shape.size();
    std::copy(call.fft.shape.rbegin(), call.fft.shape.rend(), configuration.size);
    configuration.numberBatches = workload.batch;
    configuration.doublePrecision = call.fft.precision == Precision::kF64;
    configuration.performR2C = call.fft.transform != Transform::kComplex;
    (call.inverse ? configuration.makeInversePlanOnly : configuration.makeForwardPlanOnly) = 1;
    configuration.device = &device_;
    configuration.context = &context_;
    configuration.buffer = &buffers_[main];
    configuration.bufferSize = &main_bytes_;
    if (!call.fft.in_place) {
      configuration.isInputFormatted = 1;
      configuration.inverseReturnToInputBuffer = to_real;
      configuration.inputBuffer = &buffers_[other];
      configuration.inputBufferSize = &other_bytes_;
      configuration.inputBufferStride[0] = call.fft.shape.back();
    }
    auto made = std::make_unique<VkFFTApplication>();
    CheckCl(initializeVkFFT(made.get(), configuration));
    const std::shared_ptr<VkFFTApplication> plan(made.release(), [](VkFFTApplication* done) {
      deleteVkFFT(done);
      delete done;
    });
    const auto enqueue = [this, plan, inverse = call.inverse] {
      VkFFTLaunchParams launch = {};
      launch.commandQueue = &queue_;
      CheckCl(VkFFTAppend(plan.get(), inverse ? 1 : -1, &launch));
    };
    return {{.enqueue = enqueue, .scale = call.scale, .spoils_input = to_real}};
  }

 private:
  uint64_t main_bytes_ = 0;
  uint64_t other_bytes_ = 0;
};

}  // namespace

System* KilnBenchSystem(const char* device_name) { return new VkFft(device_name); }

}  // namespace kiln::bench
