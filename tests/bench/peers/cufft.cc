#include <cufftXt.h>

#include "kernels/core/types.h"
#include "tests/bench/peers/cuda_system.h"
#include "tests/bench/peers/multiply.h"
#include "tests/bench/timing.h"
#include "tests/bench/workload/fft_call.h"

namespace kiln::bench {
namespace {

void Check(cufftResult result) {
  if (result != CUFFT_SUCCESS) throw std::runtime_error("cuFFT status " + std::to_string(result));
}

class Plan {
 public:
  Plan(const FftCall& call, int64_t batch) {
    const bool is_double = call.fft.precision == Precision::kF64;
    const auto type = [&](bool complex) {
      if (complex) return is_double ? CUDA_C_64F : CUDA_C_32F;
      return is_double ? CUDA_R_64F : CUDA_R_32F;
    };
    const auto embedding = [](const FftSide& side) {
      std::vector<long long> extents(side.shape.begin(), side.shape.end());
      for (size_t i = 1; i < extents.size(); ++i)
        extents[i] = side.strides[i - 1] / side.strides[i];
      return extents;
    };
    std::vector<long long> shape(call.fft.shape.begin(), call.fft.shape.end());
    std::vector<long long> from = embedding(call.input);
    std::vector<long long> to = embedding(call.output);
    // Without an embedding it takes its own dense layout, which pads real rows in place as ours
    // does.
    const bool dense = call.fft.input.strides.empty();
    Check(cufftCreate(&handle_));
    Check(cufftXtMakePlanMany(
        handle_, static_cast<int>(shape.size()), shape.data(), dense ? nullptr : from.data(),
        call.input.strides.back(), call.input.distance, type(call.input.complex),
        dense ? nullptr : to.data(), call.output.strides.back(), call.output.distance,
        type(call.output.complex), batch, &scratch_bytes_, type(true)));
  }
  Plan(const Plan&) = delete;
  ~Plan() { cufftDestroy(handle_); }

  void Run(void* from, void* to, bool inverse) const {
    Check(cufftXtExec(handle_, from, to, inverse ? CUFFT_INVERSE : CUFFT_FORWARD));
  }
  int64_t scratch_bytes() const { return static_cast<int64_t>(scratch_bytes_); }

 private:
  cufftHandle handle_ = 0;
  size_t scratch_bytes_ = 0;
};

class CuFft : public CudaSystem {
 public:
  std::vector<Call> Prepare(const Workload& workload) override {
    if (const auto* convolution = std::get_if<Convolution>(&workload.problem)) {
      return Convolve(*convolution, workload.batch);
    }
    if (!workload.fft()) return {};
    const FftCall call(*workload.fft());
    if (!call.IsPlain()) return {};
    const auto plan = std::make_shared<Plan>(call, workload.batch);
    return {{.enqueue = [plan, from = at(0), to = at(call.output.operand),
                         inverse = call.inverse] { plan->Run(from, to, inverse); },
             .scale = call.scale,
             .spoils_input = call.fft.transform == Transform::kComplexToReal,
             .scratch_bytes = plan->scratch_bytes()}};
  }

 private:
  // The division by the length is left out: a user would fold it into the filter.
  std::vector<Call> Convolve(const Convolution& problem, int64_t batch) {
    const bool is_double = problem.type == Type::kC128;
    if (!problem.filter_is_spectrum || problem.correlate ||
        (problem.type != Type::kC64 && !is_double)) {
      return {};
    }
    const FftCall call({.shape = problem.signal.shape,
                        .precision = is_double ? Precision::kF64 : Precision::kF32,
                        .inverse = true});
    const auto plan = std::make_shared<Plan>(call, batch);
    const auto enqueue = [=, this, length = call.input.Count()] {
      plan->Run(at(0), at(2), false);
      MultiplyRows(at(2), at(1), length, batch, is_double);
      plan->Run(at(2), at(2), true);
    };
    return {{.enqueue = enqueue, .scale = call.scale, .scratch_bytes = plan->scratch_bytes()}};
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
  const auto plan = std::make_shared<Plan>(FftCall({.shape = {length}}), batch);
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
