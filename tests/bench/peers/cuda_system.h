// Memory on CUDA's first device, for cuFFT and cuBLAS.
#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <memory>
#include <stdexcept>

#include "tests/bench/system.h"

namespace kiln::bench {

inline void CheckCuda(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

inline std::shared_ptr<std::byte> CudaAllocate(size_t bytes) {
  void* memory = nullptr;
  CheckCuda(cudaMalloc(&memory, bytes));
  return {static_cast<std::byte*>(memory), cudaFree};
}

class CudaSystem : public System {
 public:
  CudaSystem() { CheckCuda(cudaSetDevice(0)); }

  void Allocate(int buffer, int64_t bytes) override {
    buffers_[buffer].reset();
    buffers_[buffer] = CudaAllocate(bytes);
  }
  void Write(int buffer, std::span<const std::byte> from) override {
    CheckCuda(cudaMemcpy(at(buffer), from.data(), from.size(), cudaMemcpyHostToDevice));
  }
  void Repeat(int buffer, int64_t offset, int64_t bytes) override {
    CheckCuda(cudaMemcpyAsync(at(buffer) + offset, at(buffer), bytes, cudaMemcpyDeviceToDevice));
  }
  void Read(int buffer, int64_t offset, std::span<std::byte> to) override {
    CheckCuda(cudaMemcpy(to.data(), at(buffer) + offset, to.size(), cudaMemcpyDeviceToHost));
  }
  void Finish() override { CheckCuda(cudaDeviceSynchronize()); }

 protected:
  std::byte* at(int buffer) const { return buffers_.at(buffer).get(); }

 private:
  std::map<int, std::shared_ptr<std::byte>> buffers_;
};

}  // namespace kiln::bench
