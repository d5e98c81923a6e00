// CLHPP, and the OpenCL objects that the runtime's other headers leave opaque.
#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <array>
#include <string>
#include <string_view>

#include "kernels/core/status.h"

namespace kiln::runtime {

// RESOURCE_EXHAUSTED for lack of memory, INTERNAL for other errors.
absl::Status ToStatus(cl_int code, std::string_view action);

struct Context {
  cl::Context context;
  cl::Device device;
  // Among all devices of all platforms: how a compile helper finds the same one.
  int position = 0;
};

struct Block {
  cl::Buffer buffer;
  int64_t bytes = 0;
};

inline constexpr int kMaxQueues = 16;

struct Program {
  cl::Program program;
  std::string name;
  int64_t binary_bytes = 0;
  // Arguments are state of a kernel object, so each queue makes and uses its own.
  std::array<cl::Kernel, kMaxQueues> kernels;
};

absl::StatusOr<cl::Program> LoadBinary(const Context& context, std::string_view binary,
                                       const std::string& options);
// Gives the compiler's log if the build fails.
absl::Status Build(const Context& context, cl::Program& program, const std::string& options);

// Flags of NVIDIA's cl_nv_create_buffer, which Khronos's headers lack.
enum class NvidiaMemory : cl_bitfield { kOnHost = 1, kPinned = 2 };
// A null buffer where the extension is missing or refuses.
cl::Buffer CreateNvidiaBuffer(const Context& context, cl_mem_flags flags, NvidiaMemory memory,
                              size_t bytes, void* host);

}  // namespace kiln::runtime
