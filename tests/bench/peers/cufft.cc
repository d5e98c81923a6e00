#include <algorithm>

#include "tests/bench/peers/composition.h"
#include "tests/bench/peers/cuda_system.h"
#include "tests/bench/peers/cufft_plan.h"
#include "tests/bench/timing.h"

namespace kiln::bench {
namespace {

// Whether one plan does it. In 16 bits cuFFT has only powers of two, and it needs real arrays
// aligned as complex ones.
bool HasPlan(Fft fft) {
  if (fft.transform != Transform::kComplex && !fft.input.strides.empty()) return false;
  if (fft.precision == Precision::kF16) {
    if (!std::ranges::all_of(fft.shape, [](int64_t n) { return IsSmooth(n, 2); })) return false;
    fft.precision = Precision::kF32;
  }
  return FftCall(fft).IsPlain();
}

class CuFft : public CudaSystem {
 public:
  std::vector<Call> Prepare(const Workload& workload) override {
    if (!workload.fft() || !HasPlan(*workload.fft())) {
      std::vector<std::byte*> operands(workload.operands.size());
      for (int i = 0; i < std::ssize(operands); ++i) operands[i] = at(i);
      return Compose(workload, operands);
    }
    const FftCall call(*workload.fft());
    const auto plan = std::make_shared<CufftPlan>(call, workload.batch);
    return {{.enqueue = [plan, from = at(0), to = at(call.output.operand),
                         inverse = call.inverse] { plan->Run(from, to, inverse); },
             .scale = call.scale,
             .spoils_input = call.fft.transform == Transform::kComplexToReal,
             .scratch_bytes = plan->scratch_bytes()}};
  }
};

}  // namespace

System* KilnBenchSystem(const char*) { return new CuFft; }

std::function<void()>* KilnBenchRoundTrip(int64_t length, int64_t batch,
                                          std::complex<float>** input,
                                          std::complex<float>** output) {
  const size_t bytes = length * batch * sizeof(**input);
  CheckCuda(cudaMallocHost(reinterpret_cast<void**>(input), bytes));
  CheckCuda(cudaMallocHost(reinterpret_cast<void**>(output), bytes));
  const auto plan = std::make_shared<CufftPlan>(FftCall({.shape = {length}}), batch);
  return new std::function<void()>([=, device = CudaAllocate(bytes), from = *input, to = *output] {
    CheckCuda(cudaMemcpyAsync(device.get(), from, bytes, cudaMemcpyHostToDevice));
    plan->Run(device.get(), device.get(), false);
    CheckCuda(cudaMemcpyAsync(to, device.get(), bytes, cudaMemcpyDeviceToHost));
    CheckCuda(cudaStreamSynchronize(nullptr));
  });
}

double KilnBenchTwoWayRate() {
  constexpr size_t kBytes = size_t{64} << 20;
  constexpr int kCopies = 8;
  std::byte* host = nullptr;
  CheckCuda(cudaMallocHost(reinterpret_cast<void**>(&host), 2 * kBytes));
  const std::shared_ptr<std::byte> device = CudaAllocate(2 * kBytes);
  cudaStream_t up = nullptr;
  cudaStream_t down = nullptr;
  CheckCuda(cudaStreamCreate(&up));
  CheckCuda(cudaStreamCreate(&down));
  return 2.0 * kBytes * kCopies / MedianSeconds(3, [&] {
           for (int i = 0; i < kCopies; ++i) {
             CheckCuda(cudaMemcpyAsync(device.get(), host, kBytes, cudaMemcpyHostToDevice, up));
             CheckCuda(cudaMemcpyAsync(host + kBytes, device.get() + kBytes, kBytes,
                                       cudaMemcpyDeviceToHost, down));
           }
           CheckCuda(cudaDeviceSynchronize());
         });
}

}  // namespace kiln::bench
