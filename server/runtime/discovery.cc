#include "server/runtime/discovery.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <dlfcn.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

namespace kiln::runtime {
namespace {

namespace fs = std::filesystem;

constexpr auto kNvidiaDriver = "libnvidia-opencl.so.1";
// NVIDIA reports the sum of the L1 caches, not the L2.
constexpr int64_t kHopperL2Bytes = int64_t{50} << 20;

std::vector<cl::Device> ListDevices() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Device> all;
  std::set<cl_platform_id> seen;
  for (const cl::Platform& platform : platforms) {
    // Two vendor files may name one driver.
    if (!seen.insert(platform()).second) continue;
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    all.insert(all.end(), devices.begin(), devices.end());
  }
  return all;
}

// The loader reads its vendor folder once. Container toolkits mount NVIDIA's driver without a file
// there, so that one reading goes to a copy of the folder with the file added.
std::vector<cl::Device> ListDevicesWithNvidia() {
  const char* setting = std::getenv("OCL_ICD_VENDORS");
  const std::string vendors = setting != nullptr ? setting : "/etc/OpenCL/vendors";
  std::error_code error;
  const bool names_one_driver = setting != nullptr && !fs::is_directory(vendors, error);
  if (names_one_driver || dlopen(kNvidiaDriver, RTLD_LAZY) == nullptr) return ListDevices();
  std::string folder = fs::temp_directory_path(error) / "kiln-vendors-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    setenv("OCL_ICD_VENDORS", kNvidiaDriver, 1);
    return ListDevices();
  }
  fs::copy(vendors, folder, error);
  std::ofstream(folder + "/nvidia.icd") << kNvidiaDriver << '\n';
  setenv("OCL_ICD_VENDORS", folder.c_str(), 1);
  // The CUDA toolkit's loader takes this one instead.
  setenv("OCL_ICD_FILENAMES", kNvidiaDriver, 0);
  std::vector<cl::Device> devices = ListDevices();
  setenv("OCL_ICD_VENDORS", vendors.c_str(), 1);
  if (setting == nullptr) unsetenv("OCL_ICD_VENDORS");
  fs::remove_all(folder, error);
  return devices;
}

bool IsGpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR)) !=
         0;
}

std::vector<int> Matching(const std::string& selector) {
  const std::string wanted = absl::AsciiStrToLower(selector);
  std::vector<int> found;
  for (int position = 0; position < std::ssize(AllDevices()); ++position) {
    const cl::Device& device = AllDevices()[position];
    const auto matches = [&] {
      if (wanted == "all") return true;
      if (wanted == "gpu" || wanted == "cpu") return IsGpu(device) == (wanted == "gpu");
      if (int index = 0; absl::SimpleAtoi(wanted, &index)) return index == position;
      return absl::AsciiStrToLower(device.getInfo<CL_DEVICE_NAME>()).find(wanted) !=
             std::string::npos;
    };
    if (matches()) found.push_back(position);
  }
  return found;
}

absl::StatusOr<std::vector<int>> DefaultDevices() {
  if (std::vector<int> gpus = Matching("gpu"); !gpus.empty()) return gpus;
  if (std::error_code error; fs::exists("/dev/nvidiactl", error)) {
    return absl::FailedPreconditionError(fmt::format(
        "device: this machine has an NVIDIA GPU that OpenCL does not show. Install or mount {}, "
        "or pass --device cpu",
        kNvidiaDriver));
  }
  spdlog::warn("OpenCL shows no GPU, so jobs run on the CPU");
  return Matching("cpu");
}

}  // namespace

const std::vector<cl::Device>& AllDevices() {
  // Never destroyed: a driver may be unloaded before static destructors run.
  static const auto* const devices = new std::vector<cl::Device>(ListDevicesWithNvidia());
  return *devices;
}

absl::StatusOr<std::vector<int>> SelectDevices(std::span<const std::string> selectors) {
  if (AllDevices().empty()) {
    return absl::FailedPreconditionError(
        "device: no OpenCL device was found. Install a GPU's OpenCL driver, or pocl-opencl-icd");
  }
  if (selectors.empty()) return DefaultDevices();
  std::vector<int> selected;
  for (const std::string& selector : selectors) {
    const std::vector<int> found = Matching(selector);
    if (found.empty()) {
      std::string list;
      for (const int position : Matching("all")) {
        list +=
            fmt::format("\n  {}: {}", position, AllDevices()[position].getInfo<CL_DEVICE_NAME>());
      }
      return Invalid("device", "\"{}\" matches none of{}", selector, list);
    }
    for (const int position : found) {
      if (std::ranges::count(selected, position) == 0) selected.push_back(position);
    }
  }
  return selected;
}

absl::StatusOr<Context> CreateContext(int position) {
  if (position >= std::ssize(AllDevices())) return absl::UnavailableError("device: it has gone");
  const cl::Device& device = AllDevices()[position];
  cl_int code = CL_SUCCESS;
  const cl::Context context(device, nullptr, nullptr, nullptr, &code);
  KILN_RETURN_IF_ERROR(ToStatus(code, "creating a context"));
  return Context{context, device, position};
}

DeviceSpec ReportedSpec(const cl::CommandQueue& queue) {
  const cl::Device device = queue.getInfo<CL_QUEUE_DEVICE>();
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  DeviceSpec spec{
      .name = device.getInfo<CL_DEVICE_NAME>(),
      .vendor = device.getInfo<CL_DEVICE_VENDOR>(),
      .driver =
          fmt::format("{}; {}; {}", platform.getInfo<CL_PLATFORM_VERSION>(),
                      device.getInfo<CL_DEVICE_VERSION>(), device.getInfo<CL_DRIVER_VERSION>()),
      .family = IsGpu(device) ? Family::kGpu : Family::kCpu,
      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .max_work_group = static_cast<int>(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
      .local_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .cache_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_CACHE_SIZE>()),
      .global_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()),
      .max_allocation_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
      .has_f64 = device.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() != 0};
  if (device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_nv_device_attribute_query") !=
      std::string::npos) {
    spec.nvidia_architecture =
        static_cast<int>(10 * device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() +
                         device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
  }
  if (spec.nvidia_architecture == 90) {
    spec.family = Family::kHopper;
    spec.cache_bytes = std::max(spec.cache_bytes, kHopperL2Bytes);
  }
  return spec;
}

}  // namespace kiln::runtime
