#include "client/cpp/large_job.h"

#include <algorithm>

#include "client/cpp/buffer.h"
#include "client/host/memory.h"

namespace kiln::client {
namespace {

using Region = HostOperands::Region;

// Below this, memory for a whole copy is quickly had, and the job takes fewer round trips.
constexpr size_t kLargeBytes = size_t{32} << 20;
// Over gRPC several connections pay sooner.
constexpr size_t kLargeRemoteBytes = size_t{16} << 20;
constexpr int64_t kLargestElement = SizeOf(Type::kC128);

bool MayBeLarge(const JobSpec& job) {
  size_t bytes = 0;
  for (const ArrayRef& array : job.operands) {
    if (array.buffer) return false;
    bytes += array.host.size();
  }
  return bytes >= kLargeRemoteBytes;
}

// Where an operand starts in its region, in its elements, if a buffer can hold it there.
std::optional<int64_t> StartOf(const HostOperands::Operand& operand, const Region& region) {
  const int64_t bytes = operand.bytes.data() - region.bytes.data();
  const int64_t element = SizeOf(static_cast<Type>(operand.use->offset_type()));
  return bytes % kLargestElement == 0 ? std::optional(bytes / element) : std::nullopt;
}

// Whether buffers can stand for all regions, and that is worth it.
bool SuitsBuffers(const HostOperands& host, bool is_local) {
  size_t bytes = 0;
  for (const Region& region : host.regions()) bytes += region.bytes.size();
  return bytes >= (is_local ? kLargeBytes : kLargeRemoteBytes) && !host.WritesSharedInputs() &&
         std::ranges::all_of(host.operands(), [&](const HostOperands::Operand& operand) {
           return operand.segment || StartOf(operand, host.regions()[operand.region]);
         });
}

void Run(Core& core, JobSpec job, const HostOperands& host) {
  const auto& regions = host.regions();
  std::vector<Buffer> buffers(regions.size());
  int64_t total = 0;
  for (size_t i = 0; i < regions.size(); ++i) {
    buffers[i] = AllocateBuffer(core, std::ssize(regions[i].bytes), job.options.device);
    total += (regions[i].input + regions[i].output) * std::ssize(regions[i].bytes);
  }
  for (const HostOperands::Operand& operand : host.operands()) {
    if (operand.segment) continue;
    ArrayRef& array = job.operands[operand.index];
    array = {buffers[operand.region], *StartOf(operand, regions[operand.region]) + operand.offset,
             std::move(array.offsets)};
  }

  if (host.compact_problem()) {
    job.problem = host.compact_problem();
    job.retention = nullptr;
  }

  const Progress progress = std::exchange(job.options.progress, nullptr);
  int64_t moved = 0;
  const Progress report = [&](int64_t done, int64_t /*of*/) {
    if (progress && moved + done < total) progress(moved + done, total);
  };
  // To or from the caller's memory, or else `copy`.
  const auto move = [&](size_t i, bool is_upload, std::byte* copy = nullptr) {
    const Region& region = regions[i];
    if (copy != nullptr || region.packed == nullptr) {
      std::byte* memory = copy != nullptr ? copy : region.bytes.data();
      MoveAll(buffers[i], is_upload, memory, report);
    } else {
      MoveAll(
          buffers[i], is_upload,
          [&](int64_t begin, std::span<std::byte> piece) {
            is_upload ? region.packed->Pack(begin, piece) : region.packed->Unpack(begin, piece);
          },
          report);
    }
    moved += std::ssize(region.bytes);
  };
  WaitFor(job.options.after);
  for (size_t i = 0; i < regions.size(); ++i) {
    if (regions[i].input) move(i, true);
  }
  RunJobDirectly(core, job);
  // Results that replace inputs are held back until nothing can fail any more.
  std::vector<std::unique_ptr<std::byte[]>> copies(regions.size());
  for (size_t i = 0; i < regions.size(); ++i) {
    if (!regions[i].output) continue;
    if (!regions[i].overwritten) copies[i] = host::MakeScratch<std::byte>(regions[i].bytes.size());
    move(i, false, copies[i].get());
  }
  for (size_t i = 0; i < regions.size(); ++i) {
    if (copies[i]) host.CopyBack(i, copies[i].get());
  }
  if (progress) progress(total, total);
}

}  // namespace

LargeJob RunThroughBuffers(Core& core, const JobSpec& job) {
  if (!MayBeLarge(job)) return LargeJob::kDeclined;
  std::shared_ptr<Connection> local;
  const HostOperands host = Retrying(core, [&] {
    local = core.LocalSession();
    return HostOperands(core, *job.problem, job.operands, job.options, local.get());
  });
  if (!SuitsBuffers(host, local != nullptr)) return LargeJob::kDeclined;
  try {
    Run(core, job, host);
    return LargeJob::kDone;
  } catch (const Error& error) {
    if (error.code() == Code::kResourceExhausted) return LargeJob::kDeclined;
    if (error.code() == Code::kUnavailable || error.code() == Code::kFailedPrecondition)
      return LargeJob::kLost;
    throw;
  }
}

}  // namespace kiln::client
