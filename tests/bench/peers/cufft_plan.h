// A cuFFT plan for a transform over all axes.
#pragma once

#include <cufftXt.h>

#include <stdexcept>
#include <string>

#include "tests/bench/workload/fft_call.h"

namespace kiln::bench {

inline void CheckCufft(cufftResult result) {
  if (result != CUFFT_SUCCESS) throw std::runtime_error("cuFFT status " + std::to_string(result));
}

class CufftPlan {
 public:
  CufftPlan(const FftCall& call, int64_t batch) {
    const auto type = [&](bool complex) {
      if (call.fft.precision == Precision::kF16) return complex ? CUDA_C_16F : CUDA_R_16F;
      if (call.fft.precision == Precision::kF64) return complex ? CUDA_C_64F : CUDA_R_64F;
      return complex ? CUDA_C_32F : CUDA_R_32F;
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
    CheckCufft(cufftCreate(&handle_));
    CheckCufft(cufftXtMakePlanMany(
        handle_, static_cast<int>(shape.size()), shape.data(), dense ? nullptr : from.data(),
        call.input.strides.back(), call.input.distance, type(call.input.complex),
        dense ? nullptr : to.data(), call.output.strides.back(), call.output.distance,
        type(call.output.complex), batch, &scratch_bytes_, type(true)));
  }
  CufftPlan(const CufftPlan&) = delete;
  ~CufftPlan() { cufftDestroy(handle_); }

  void Run(void* from, void* to, bool inverse) const {
    CheckCufft(cufftXtExec(handle_, from, to, inverse ? CUFFT_INVERSE : CUFFT_FORWARD));
  }
  int64_t scratch_bytes() const { return static_cast<int64_t>(scratch_bytes_); }

 private:
  cufftHandle handle_ = 0;
  size_t scratch_bytes_ = 0;
};

}  // namespace kiln::bench
