// Preloaded into a daemon, it fails calls for as long as a file of the fault's name is in the
// folder $KILN_FAULTS. The disk's faults apply to the files in that folder.
#include <CL/cl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>

namespace {

// The function that this one hides.
#define NEXT(name)                                                                  \
  [] {                                                                              \
    static auto* next = reinterpret_cast<decltype(name)*>(dlsym(RTLD_NEXT, #name)); \
    return next;                                                                    \
  }()

std::string Folder() { return std::string(std::getenv("KILN_FAULTS")) + "/"; }

bool IsOn(const char* fault) { return access((Folder() + fault).c_str(), F_OK) == 0; }

bool IsOnFaultyDisk(int descriptor) {
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return readlink(link.c_str(), path.data(), path.size() - 1) > 0 &&
         std::string_view(path.data()).starts_with(Folder());
}

bool MayWrite(int descriptor) {
  if (!IsOn("disk-full") || !IsOnFaultyDisk(descriptor)) return true;
  errno = ENOSPC;
  return false;
}

}  // namespace

extern "C" {

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host_ptr,
                      cl_int* errcode_ret) {
  if (!IsOn("allocation")) return NEXT(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
  if (errcode_ret) *errcode_ret = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id* device_list,
                      const char* options, void (*pfn_notify)(cl_program, void*), void* user_data) {
  if (IsOn("compiler-crash")) raise(SIGKILL);
  if (IsOn("build")) return CL_BUILD_PROGRAM_FAILURE;
  return NEXT(clBuildProgram)(program, num_devices, device_list, options, pfn_notify, user_data);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t* global_work_offset, const size_t* global_work_size,
                              const size_t* local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event* event_wait_list, cl_event* event) {
  while (IsOn("hang")) usleep(10'000);
  if (IsOn("launch") || IsOn("lost")) return CL_OUT_OF_RESOURCES;
  return NEXT(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                      global_work_size, local_work_size, num_events_in_wait_list,
                                      event_wait_list, event);
}

cl_int clFinish(cl_command_queue command_queue) {
  const cl_int code = NEXT(clFinish)(command_queue);
  return IsOn("lost") ? CL_OUT_OF_RESOURCES : code;
}

ssize_t write(int fd, const void* buf, size_t n) {
  return MayWrite(fd) ? NEXT(write)(fd, buf, n) : -1;
}

// With "die-in-write" the process is killed half-way through one of its next writes.
ssize_t pwrite64(int fd, const void* buf, size_t n, off64_t offset) {
  static std::atomic<int> writes_left = getpid() % 61;
  if (IsOn("die-in-write") && IsOnFaultyDisk(fd) && writes_left-- == 0) {
    NEXT(pwrite64)(fd, buf, n / 2, offset);
    raise(SIGKILL);
  }
  return MayWrite(fd) ? NEXT(pwrite64)(fd, buf, n, offset) : -1;
}

}  // extern "C"
