#include "server/schedule/host_slice.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <cstdlib>
#include <future>

#include "kernels/core/types.h"
#include "server/schedule/write_back.h"

namespace kiln::schedule {
namespace {

// Slices are small enough to overlap and to share the link, and large enough to fill it.
constexpr int64_t kLeastSliceBytes = int64_t{2} << 20;
constexpr int64_t kMostSliceBytes = int64_t{32} << 20;
constexpr int64_t kSlicesForOverlap = 8;
// On the device, operands start where a wide access wastes nothing.
constexpr int64_t kAlignment = 256;
constexpr double kSlowestBytesPerSecond = 1e9;

// One host operand's part in a slice.
struct Staged {
  size_t slot = 0;
  Binding binding;
  Range bytes;
  // Where `bytes` begin in the block.
  int64_t position = 0;
  // Receives an output with gaps, of which only the elements are then copied back.
  std::unique_ptr<std::byte[]> detour;
};

class HostSlice {
 public:
  HostSlice(JobOperation& job, Range items, Station& station, Worker& worker)
      : job_(job),
        items_(items),
        station_(station),
        worker_(worker),
        run_{.executable = &job.executable(), .batch = items.size(), .scalars = job.job().scalars} {
  }

  absl::Status Run() {
    KILN_RETURN_IF_ERROR(TakeMemory());
    const absl::Cleanup give_back = [&] { GiveBackMemory(); };
    const runtime::Pace& pace = job_.executable().pace;
    const double compute_seconds = pace.item_seconds * static_cast<double>(items_.size());
    const double seconds = compute_seconds + static_cast<double>(bytes_) / kSlowestBytesPerSecond;
    if (compute_seconds <= pace.turn_seconds) {
      KILN_RETURN_IF_ERROR(worker_.Complete(seconds, [&] {
        KILN_RETURN_IF_ERROR(Upload());
        KILN_RETURN_IF_ERROR(worker_.queue->Issue(run_));
        return Download();
      }));
    } else {
      KILN_RETURN_IF_ERROR(worker_.Complete(seconds, [&] { return Upload(); }));
      KILN_RETURN_IF_ERROR(ComputeInTurns());
      KILN_RETURN_IF_ERROR(worker_.Complete(seconds, [&] { return Download(); }));
    }
    for (const Staged& operand : staged_) {
      if (!operand.detour) continue;
      WriteBack(job_.slots()[operand.slot], operand.binding, items_.size(), operand.bytes,
                operand.detour.get(), job_.host_bytes(operand.slot));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status TryTakeMemory() {
    run_.slots.clear();
    for (size_t i = 0; i < job_.slots().size(); ++i) {
      const Slot& slot = job_.slots()[i];
      const Binding binding = SliceOf(i);
      const int64_t origin = binding.offset * SizeOf(slot.type);
      if (const Buffer* buffer = job_.buffer(i)) {
        run_.slots.push_back({buffer->block.get(), origin});
        continue;
      }
      KILN_ASSIGN_OR_RETURN(const Range bytes, TouchedBytes(slot, binding, items_.size()));
      const int64_t lead = origin - bytes.begin;
      const int64_t alignment =
          bytes.size() + kAlignment <= station_.device.spec().max_allocation_bytes ? kAlignment
                                                                                   : kVectorBytes;
      const int64_t position = -lead & (alignment - 1);
      KILN_ASSIGN_OR_RETURN(auto block, station_.device.Take(position + bytes.size()));
      run_.slots.push_back({block.get(), position + lead});
      blocks_.push_back(std::move(block));
      staged_.push_back({i, binding, bytes, position});
      bytes_ += bytes.size();
    }
    return absl::OkStatus();
  }

  // All or nothing, so that two slices never wait for each other's memory.
  absl::Status TakeMemory() {
    while (true) {
      std::unique_lock lock(station_.staging_mutex);
      const int others = station_.staged_slices;
      absl::Status status = TryTakeMemory();
      if (status.ok()) {
        ++station_.staged_slices;
        return status;
      }
      blocks_.clear();
      staged_.clear();
      bytes_ = 0;
      lock.unlock();
      if (others == 0 || !absl::IsResourceExhausted(status)) return status;
      station_.staged_slices.wait(others);
    }
  }

  void GiveBackMemory() {
    blocks_.clear();
    run_.scratch.clear();
    --station_.staged_slices;
    station_.staged_slices.notify_all();
  }

  Binding SliceOf(size_t slot_index) const {
    const Slot& slot = job_.slots()[slot_index];
    Binding binding = job_.binding(slot_index);
    if (slot.listed) binding.offsets = binding.offsets.subspan(items_.begin, items_.size());
    if (!slot.item_bytes.empty()) {
      binding.offset += items_.begin * (slot.distance_bytes / SizeOf(slot.type));
    }
    return binding;
  }

  std::span<std::byte> HostBytes(const Staged& operand) const {
    return {job_.host_bytes(operand.slot) + operand.bytes.begin,
            static_cast<size_t>(operand.bytes.size())};
  }

  absl::Status Upload() {
    for (const Staged& operand : staged_) {
      if (!IsRead(job_.slots()[operand.slot])) continue;
      KILN_RETURN_IF_ERROR(worker_.queue->Write(*run_.slots[operand.slot].block, operand.position,
                                                HostBytes(operand)));
    }
    for (size_t i = 0; i < run_.slots.size(); ++i) {
      KILN_ASSIGN_OR_RETURN(
          run_.slots[i].offsets,
          UploadOffsets(SliceOf(i).offsets, station_.device, *worker_.queue, blocks_));
    }
    return absl::OkStatus();
  }

  absl::Status ComputeInTurns() {
    const auto finished = std::make_shared<std::promise<void>>();
    station_.Compute(std::make_shared<ComputeTask>(
        ComputeTask{.operation = job_.shared_from_this(), .run = run_, .finish = [finished] {
                      finished->set_value();
                    }}));
    finished->get_future().wait();
    return job_.Interruption();
  }

  absl::Status Download() {
    for (Staged& operand : staged_) {
      const Slot& slot = job_.slots()[operand.slot];
      if (!slot.written) continue;
      std::span<std::byte> target = HostBytes(operand);
      if (!WritesEveryByte(slot, items_.size())) {
        operand.detour = std::make_unique_for_overwrite<std::byte[]>(target.size());
        target = {operand.detour.get(), target.size()};
      }
      KILN_RETURN_IF_ERROR(
          worker_.queue->Read(*run_.slots[operand.slot].block, operand.position, target));
    }
    return absl::OkStatus();
  }

  JobOperation& job_;
  const Range items_;
  Station& station_;
  Worker& worker_;
  runtime::Run run_;
  std::vector<Staged> staged_;
  std::vector<std::shared_ptr<runtime::Block>> blocks_;
  int64_t bytes_ = 0;
};

}  // namespace

int64_t HostSliceItems(const JobOperation& job, const DeviceSpec& device) {
  const int64_t batch = std::max<int64_t>(job.job().batch, 1);
  // A slice of n items moves `repeated` + n * `per_item` bytes.
  int64_t repeated = 0;
  int64_t per_item = 0;
  for (size_t i = 0; i < job.slots().size(); ++i) {
    if (job.buffer(i) != nullptr || job.touched(i).empty()) continue;
    const int64_t distance = std::abs(job.slots()[i].distance_bytes);
    per_item += distance;
    repeated += std::max<int64_t>(job.touched(i).size() - batch * distance, 0);
  }
  if (per_item == 0) return batch;
  const int64_t overlapping =
      std::clamp(batch * per_item / kSlicesForOverlap, kLeastSliceBytes, kMostSliceBytes);
  const int64_t room = std::min(device.max_allocation_bytes, device.global_bytes / 8) - repeated;
  const int64_t bytes = std::max(overlapping, 4 * repeated);
  return std::clamp<int64_t>(std::min(bytes, std::max(room, repeated / 4)) / per_item, 1, batch);
}

absl::Status RunHostSlice(JobOperation& job, Range items, Station& station, Worker& worker) {
  if (items.empty() || job.executable().recipe.launches.empty()) return absl::OkStatus();
  return HostSlice(job, items, station, worker).Run();
}

absl::StatusOr<const runtime::Block*> UploadOffsets(
    std::span<const int64_t> offsets, runtime::Device& device, runtime::Queue& queue,
    std::vector<std::shared_ptr<runtime::Block>>& held) {
  if (offsets.empty()) return nullptr;
  KILN_ASSIGN_OR_RETURN(auto block, device.Take(static_cast<int64_t>(offsets.size_bytes())));
  held.push_back(std::move(block));
  KILN_RETURN_IF_ERROR(queue.Write(*held.back(), 0, std::as_bytes(offsets)));
  return held.back().get();
}

}  // namespace kiln::schedule
