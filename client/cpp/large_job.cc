#include "client/cpp/large_job.h"

#include <algorithm>

#include "client/cpp/buffer.h"

namespace kiln::client {
namespace {

using Region = HostOperands::Region;

// Below this, memory for a whole copy is quickly had, and the job takes fewer round trips.
constexpr size_t kLargeBytes = size_t{32} << 20;
constexpr int64_t kLargestElement = SizeOf(Type::kC128);

bool MayBeLarge(const JobSpec& job) {
  size_t bytes = 0;
  for (const ArrayRef& array : job.operands) {
    if (array.buffer) return false;
    bytes += array.host.size();
  }
  return bytes >= kLargeBytes;
}

// Where an operand starts in its region, in its elements, if a buffer can hold it there.
std::optional<int64_t> StartOf(const HostOperands::Operand& operand, const Region& region) {
  const int64_t bytes = operand.bytes.data() - region.bytes.data();
  const int64_t element = SizeOf(static_cast<Type>(operand.use->offset_type()));
  return bytes % kLargestElement == 0 ? std::optional(bytes / element) : std::nullopt;
}

// The regions that get a buffer. Results that replace inputs travel with the job, and the other
// results with them, so that the caller's inputs change only once nothing can fail any more.
std::vector<size_t> ChooseRegions(const HostOperands& host) {
  const auto& regions = host.regions();
  const bool replaces_inputs =
      std::ranges::any_of(regions, [](auto& r) { return r.input && r.output; });
  std::vector<size_t> chosen;
  size_t bytes = 0;
  for (size_t i = 0; i < regions.size(); ++i) {
    if (regions[i].output && (replaces_inputs || !regions[i].overwritten)) continue;
    if (std::ranges::any_of(host.operands(), [&](const HostOperands::Operand& operand) {
          return !operand.segment && operand.region == i && !StartOf(operand, regions[i]);
        })) {
      continue;
    }
    chosen.push_back(i);
    bytes += regions[i].bytes.size();
  }
  if (bytes < kLargeBytes || host.WritesSharedInputs()) chosen.clear();
  return chosen;
}

void Run(Core& core, JobSpec job, const HostOperands& host, const std::vector<size_t>& chosen) {
  const auto& regions = host.regions();
  std::vector<Buffer> buffers(regions.size());
  int64_t total = 0;
  for (const size_t i : chosen) {
    buffers[i] = AllocateBuffer(core, std::ssize(regions[i].bytes), job.options.device);
    total += std::ssize(regions[i].bytes);
  }
  for (const HostOperands::Operand& operand : host.operands()) {
    if (operand.segment || !buffers[operand.region]) continue;
    ArrayRef& array = job.operands[operand.index];
    array = {buffers[operand.region], *StartOf(operand, regions[operand.region]) + operand.offset,
             std::move(array.offsets)};
  }

  const Progress progress = std::exchange(job.options.progress, nullptr);
  int64_t moved = 0;
  const auto move = [&](bool inputs) {
    for (const size_t i : chosen) {
      if (regions[i].input != inputs) continue;
      MoveAll(buffers[i], inputs, regions[i].bytes, [&](int64_t done, int64_t /*of*/) {
        if (progress && moved + done < total) progress(moved + done, total);
      });
      moved += std::ssize(regions[i].bytes);
    }
  };
  WaitFor(job.options.after);
  move(true);
  RunJobDirectly(core, job);
  move(false);
  if (progress) progress(total, total);
}

}  // namespace

LargeJob RunThroughBuffers(Core& core, const JobSpec& job) {
  if (!MayBeLarge(job)) return LargeJob::kDeclined;
  const HostOperands host = Retrying(core, [&] {
    return HostOperands(core, *job.problem, job.operands, job.options, core.LocalSession().get());
  });
  const std::vector<size_t> chosen = ChooseRegions(host);
  if (chosen.empty()) return LargeJob::kDeclined;
  try {
    Run(core, job, host, chosen);
    return LargeJob::kDone;
  } catch (const Error& error) {
    if (error.code() == Code::kResourceExhausted) return LargeJob::kDeclined;
    if (error.code() == Code::kUnavailable || error.code() == Code::kFailedPrecondition)
      return LargeJob::kLost;
    throw;
  }
}

}  // namespace kiln::client
