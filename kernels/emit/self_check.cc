#include "kernels/emit/self_check.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <initializer_list>
#include <string>

#include "kernels/emit/ptx.h"
#include "kernels/emit/self_checks.cl.h"

namespace kiln::emit {
namespace {

SelfCheck MakeCheck(Capability capability, std::string_view name, int threads,
                    std::initializer_list<Capability> needs, const DeviceSpec& device) {
  const std::string kernel = fmt::format("check_{}", name);
  std::string source = fmt::format(
      "#define {}\n#define NAME {}\n#define THREADS {}\n#define LOCAL_WORDS {}\n"
      "#define ARCHITECTURE {}\n",
      absl::AsciiStrToUpper(kernel), kernel, threads, kLargeLocalBytes / 4,
      device.nvidia_architecture);
  for (const Capability need : needs) source += PtxFunctions(need);
  source += PtxFunctions(capability);
  if (capability == Capability::kWgmma) source += WgmmaMacro({.type = Type::kBF16});
  source += cl_text::self_checks;
  return {capability, {.name = kernel, .source = source}, threads};
}

}  // namespace

std::vector<SelfCheck> SelfChecksFor(const DeviceSpec& device) {
  using enum Capability;
  const int architecture = device.nvidia_architecture;
  std::vector<SelfCheck> checks;
  if (architecture >= 80) {
    checks.push_back(MakeCheck(kPtx, "ptx", 64, {}, device));
    checks.push_back(MakeCheck(kMma, "mma", 32, {kPtx}, device));
  }
  if (architecture >= 90) {
    checks.push_back(MakeCheck(kLargeLocal, "large_local", 256, {}, device));
    checks.push_back(MakeCheck(kBulkCopy, "bulk_copy", 32, {kPtx}, device));
  }
  if (architecture == 90) {
    checks.push_back(MakeCheck(kWgmma, "wgmma", 128, {kPtx, kBulkCopy}, device));
    checks.push_back(MakeCheck(kTensorMap, "tensor_map", 32, {kPtx, kBulkCopy, kWgmma}, device));
  }
  return checks;
}

}  // namespace kiln::emit
