// A context of its own on the daemon's device, for VkFFT, clFFT and CLBlast.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstdlib>
#include <map>
#include <stdexcept>

#include "tests/bench/system.h"

namespace kiln::bench {

inline void CheckCl(int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("status " + std::to_string(status));
}

// It lives as long as the process.
class OpenClSystem : public System {
 public:
  explicit OpenClSystem(const std::string& device_name) : device_(FindDevice(device_name)) {
    cl_int status = CL_SUCCESS;
    context_ = clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &status);
    CheckCl(status);
    queue_ = clCreateCommandQueue(context_, device_, 0, &status);
    CheckCl(status);
  }

  void Allocate(int buffer, int64_t bytes) override {
    if (buffers_[buffer]) clReleaseMemObject(buffers_[buffer]);
    cl_int status = CL_SUCCESS;
    buffers_[buffer] = clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    CheckCl(status);
  }
  void Write(int buffer, std::span<const std::byte> from) override {
    CheckCl(clEnqueueWriteBuffer(queue_, buffers_[buffer], CL_TRUE, 0, from.size(), from.data(), 0,
                                 nullptr, nullptr));
  }
  void Repeat(int buffer, int64_t offset, int64_t bytes) override {
    CheckCl(clEnqueueCopyBuffer(queue_, buffers_[buffer], buffers_[buffer], 0, offset, bytes, 0,
                                nullptr, nullptr));
  }
  void Read(int buffer, int64_t offset, std::span<std::byte> to) override {
    CheckCl(clEnqueueReadBuffer(queue_, buffers_[buffer], CL_TRUE, offset, to.size(), to.data(), 0,
                                nullptr, nullptr));
  }
  void Finish() override { CheckCl(clFinish(queue_)); }

 protected:
  cl_device_id device_;
  cl_context context_;
  cl_command_queue queue_;
  std::map<int, cl_mem> buffers_;

 private:
  static cl_device_id FindDevice(const std::string& name) {
    // The driver may have no vendor file. Each variable serves one of the two loaders.
    if (name.starts_with("NVIDIA")) {
      setenv("OCL_ICD_VENDORS", "libnvidia-opencl.so.1", 0);
      setenv("OCL_ICD_FILENAMES", "libnvidia-opencl.so.1", 0);
    }
    std::array<cl_platform_id, 16> platforms{};
    CheckCl(clGetPlatformIDs(platforms.size(), platforms.data(), nullptr));
    for (cl_platform_id platform : platforms) {
      std::array<cl_device_id, 16> devices{};
      if (!platform) break;
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
      for (cl_device_id device : devices) {
        std::array<char, 256> text{};
        if (device) clGetDeviceInfo(device, CL_DEVICE_NAME, text.size(), text.data(), nullptr);
        if (name == text.data()) return device;
      }
    }
    throw std::runtime_error("this host has no OpenCL device named " + name);
  }
};

}  // namespace kiln::bench
