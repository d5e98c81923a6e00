#include "server/runtime/self_checks.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>
#include <vector>

#include "kernels/emit/self_check.h"
#include "server/runtime/device.h"
#include "server/runtime/mailbox_check.cl.h"

namespace kiln::runtime {
namespace {

using Baking = std::future<absl::StatusOr<std::shared_ptr<const Executable>>>;

constexpr int kMailboxWords = 32;

// One work-group, given slot 0.
Baking StartBaking(Device& device, const Kernel& kernel, int group_size) {
  Recipe recipe{.slots = {Slot{}},
                .kernels = {kernel},
                .launches = {{.arguments = {PointerArgument{}}, .grid = {group_size}}}};
  return std::async(std::launch::async, &Device::Bake, &device, std::move(recipe));
}

absl::Status RunOn(Queue& queue, const Executable& check, const Block& block) {
  Run run{.executable = &check, .slots = {{&block}}};
  absl::Status status = queue.Issue(run);
  status.Update(queue.Finish());
  return status;
}

absl::Status CheckCapability(Device& device, Queue& queue, Baking baking, int group_size) {
  KILN_ASSIGN_OR_RETURN(const auto check, baking.get());
  KILN_ASSIGN_OR_RETURN(const auto block, device.TakeZeroed(emit::kSelfCheckBytes));
  KILN_RETURN_IF_ERROR(RunOn(queue, *check, *block));
  std::vector<uint32_t> passed(group_size);
  KILN_RETURN_IF_ERROR(queue.Read(*block, 0, std::as_writable_bytes(std::span(passed))));
  KILN_RETURN_IF_ERROR(queue.Finish());
  const auto right = std::ranges::count(passed, 1U);
  if (right == group_size) return absl::OkStatus();
  return absl::InternalError(fmt::format("{} of {} work-items got it right", right, group_size));
}

absl::Status CheckMailbox(Queue& queue, Baking baking) {
  KILN_ASSIGN_OR_RETURN(const auto check, baking.get());
  KILN_ASSIGN_OR_RETURN(const auto mailbox, queue.OpenMailbox(emit::kSelfCheckBytes, true));
  if (!mailbox.shared) return absl::UnimplementedError("the driver does not offer it");
  const std::span words(reinterpret_cast<uint32_t*>(mailbox.bytes.data()), kMailboxWords);
  // Twice, or a copy made at the first use would pass.
  for (const uint32_t value : {41U, 97U}) {
    std::ranges::fill(words, value);
    KILN_RETURN_IF_ERROR(RunOn(queue, *check, *mailbox.block));
    if (std::ranges::count(words, value + 1) != kMailboxWords) {
      return absl::InternalError("kernels see a copy");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Verdict(const DeviceSpec& device, std::string_view what, absl::Status status) {
  if (absl::IsUnavailable(status)) return status;
  if (status.ok()) return true;
  spdlog::warn("{} works without {}: {}", device.name, what, std::string(status.message()));
  return false;
}

}  // namespace

absl::StatusOr<Proven> RunSelfChecks(Device& device, Queue& queue, const Options& options) {
  std::vector<emit::SelfCheck> checks = emit::SelfChecksFor(device.spec());
  std::erase_if(checks, [&](const auto& check) {
    return options.disabled_capabilities.contains(check.capability);
  });
  std::vector<Baking> baking;
  baking.reserve(checks.size());
  for (const emit::SelfCheck& check : checks) {
    baking.push_back(StartBaking(device, check.kernel, check.group_size));
  }

  Proven proven;
  if (device.spec().nvidia_architecture != 0 || options.try_shared_mailbox) {
    const Kernel kernel{"mailbox_check", std::string(cl_text::mailbox_check)};
    KILN_ASSIGN_OR_RETURN(proven.shared_mailbox,
                          Verdict(device.spec(), "kernels on host memory",
                                  CheckMailbox(queue, StartBaking(device, kernel, kMailboxWords))));
  }
  std::set<Capability> failed;
  for (size_t i = 0; i < checks.size(); ++i) {
    const absl::Status status =
        CheckCapability(device, queue, std::move(baking[i]), checks[i].group_size);
    KILN_ASSIGN_OR_RETURN(const bool passed,
                          Verdict(device.spec(), NameOf(checks[i].capability), status));
    (passed ? proven.capabilities : failed).insert(checks[i].capability);
  }
  for (const Capability capability : failed) proven.capabilities.erase(capability);
  return proven;
}

}  // namespace kiln::runtime
