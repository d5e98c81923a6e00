#include "server/runtime/kernel_store.h"

#include <chrono>
#include <cstdlib>
#include <limits>

#include "server/cache/digest.h"
#include "server/runtime/opencl.h"

namespace kiln::runtime {
namespace {

std::filesystem::path InFolder(const Options& options, std::string_view name) {
  return options.cache_dir.empty() ? "" : options.cache_dir / name;
}

// Tuning outlasts driver updates, which seldom change the winner.
std::string TuningPrefix(const DeviceSpec& device) {
  return fmt::format("{}\n{}\n", device.name, NameOf(device.family));
}

}  // namespace

KernelStore::KernelStore(const Options& options, std::function<void(double)> on_compile)
    : has_folder_(!options.cache_dir.empty()),
      on_compile_(std::move(on_compile)),
      binaries_(InFolder(options, "kernels.sqlite"), options.disk_cache_bytes),
      tuning_(InFolder(options, "tuning.sqlite"), std::numeric_limits<int64_t>::max()) {
  // PoCL would otherwise compile each kernel again at its first launch, inside the daemon.
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
  if (!has_folder_) return;
  // NVIDIA's binaries are PTX. The machine code is in the driver's cache, which should last as
  // long.
  setenv("CUDA_CACHE_PATH", InFolder(options, "nvidia").c_str(), 0);
  setenv("CUDA_CACHE_MAXSIZE", std::to_string(options.disk_cache_bytes).c_str(), 0);
}

absl::StatusOr<std::shared_ptr<Program>> KernelStore::Load(const Context& context,
                                                           const DeviceSpec& device,
                                                           const Kernel& kernel) {
  const auto load = [&](const std::string& binary) -> absl::StatusOr<std::shared_ptr<Program>> {
    KILN_ASSIGN_OR_RETURN(const cl::Program program, LoadBinary(context, binary, kernel.options));
    return std::make_shared<Program>(
        Program{program, kernel.name, static_cast<int64_t>(binary.size())});
  };
  const std::string key =
      cache::Digest({kernel.source, kernel.options, device.name, device.driver});
  if (const std::optional<std::string> stored = binaries_.Get(key)) {
    if (auto program = load(*stored); program.ok()) {
      ++disk_hits_;
      return program;
    }
  }
  const auto start = std::chrono::steady_clock::now();
  KILN_ASSIGN_OR_RETURN(const std::string binary, compiler_.Compile(context.position, kernel));
  ++compiled_;
  on_compile_(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  binaries_.Put(key, binary);
  return load(binary);
}

Tuning KernelStore::LoadTuning(const DeviceSpec& device) {
  return tuning_.WithPrefix(TuningPrefix(device));
}

absl::Status KernelStore::SaveTuning(const DeviceSpec& device, const std::string& key,
                                     const std::string& variant) {
  if (tuning_.Put(TuningPrefix(device) + key, variant) || !has_folder_) return absl::OkStatus();
  return absl::DataLossError(
      "tuning: the cache folder cannot be written, so the result lasts only until a restart");
}

void KernelStore::Clear(bool tuning) {
  binaries_.Clear();
  if (tuning) tuning_.Clear();
}

}  // namespace kiln::runtime
