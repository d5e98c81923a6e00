#include "server/runtime/opencl.h"

#include <mutex>

namespace kiln::runtime {

absl::Status ToStatus(cl_int code, std::string_view action) {
  if (code == CL_SUCCESS) return absl::OkStatus();
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY) {
    return absl::ResourceExhaustedError(
        fmt::format("device: out of memory while {} (OpenCL error {})", action, code));
  }
  return absl::InternalError(fmt::format("device: OpenCL error {} while {}", code, action));
}

absl::Status Build(const Context& context, cl::Program& program, const std::string& options) {
  constexpr size_t kLogBytes = 4000;
  const cl_int code = clBuildProgram(program(), 1, &context.device(), options.c_str(), {}, {});
  if (code == CL_SUCCESS) return absl::OkStatus();
  return absl::InternalError(
      fmt::format("OpenCL error {}: {}", code,
                  program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(context.device).substr(0, kLogBytes)));
}

absl::StatusOr<cl::Program> LoadBinary(const Context& context, std::string_view binary,
                                       const std::string& options) {
  // Oclgrind crashes if two threads load at once, and other drivers take turns anyway.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  cl_int code = CL_SUCCESS;
  cl::Program program(context.context, {context.device},
                      cl::Program::Binaries{{binary.begin(), binary.end()}}, nullptr, &code);
  KILN_RETURN_IF_ERROR(ToStatus(code, "loading a kernel"));
  KILN_RETURN_IF_ERROR(Build(context, program, options));
  return program;
}

cl::Buffer CreateNvidiaBuffer(const Context& context, cl_mem_flags flags, NvidiaMemory memory,
                              size_t bytes, void* host) {
  if (context.device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_nv_create_buffer") ==
      std::string::npos) {
    return {};
  }
  cl_platform_id platform = nullptr;
  context.device.getInfo(CL_DEVICE_PLATFORM, &platform);
  using Create = cl_mem (*)(cl_context, cl_mem_flags, cl_bitfield, size_t, void*, cl_int*);
  const auto create = reinterpret_cast<Create>(
      clGetExtensionFunctionAddressForPlatform(platform, "clCreateBufferNV"));
  if (create == nullptr) return {};
  cl_int code = CL_SUCCESS;
  cl_mem buffer =
      create(context.context(), flags, static_cast<cl_bitfield>(memory), bytes, host, &code);
  return code == CL_SUCCESS ? cl::Buffer(buffer) : cl::Buffer();
}

}  // namespace kiln::runtime
