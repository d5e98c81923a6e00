#include "server/schedule/job_operation.h"

#include <algorithm>
#include <utility>

#include "kernels/core/types.h"
#include "server/schedule/host_slice.h"
#include "server/schedule/lane.h"

namespace kiln::schedule {

PerOperand<Binding> BindingsOf(const Job& job) {
  PerOperand<Binding> bindings;
  for (const JobOperand& operand : job.operands) {
    bindings.push_back({.offset = operand.offset,
                        .offsets = operand.offsets,
                        .copied = std::holds_alternative<HostMemory>(operand.memory)});
  }
  return bindings;
}

JobOperation::JobOperation(std::shared_ptr<Timeline> timeline, Ordering ordering, Done done,
                           Job job)
    : SteppedOperation(std::move(timeline), std::move(ordering), std::move(done)),
      job_(std::move(job)) {}

std::byte* JobOperation::host_bytes(size_t slot) const {
  return std::get<HostMemory>(job_.operands[slot].memory).bytes.data();
}

absl::Status JobOperation::Bind(PerOperand<std::shared_ptr<Buffer>> buffers, Station& station,
                                int device) {
  station_ = &station;
  ++station.load;
  device_ = device;
  buffers_ = std::move(buffers);
  bindings_ = BindingsOf(job_);
  touched_.resize(bindings_.size());
  for (size_t i = 0; i < bindings_.size(); ++i) {
    if (const auto* host = std::get_if<HostMemory>(&job_.operands[i].memory)) {
      bindings_[i].start = reinterpret_cast<int64_t>(host->bytes.data());
      bindings_[i].size = std::ssize(host->bytes);
    } else {
      bindings_[i].memory = buffers_[i].get();
      bindings_[i].size = buffers_[i]->bytes;
    }
  }
  if (std::ranges::none_of(bindings_, &Binding::copied)) compute_queue_ = device;
  KILN_ASSIGN_OR_RETURN(class_, ClassOf(bindings_, job_.batch, job_.scalars));
  return absl::OkStatus();
}

absl::StatusOr<bool> JobOperation::TryResolve(Plans& plans) {
  Plans::Executable baked = plans.FindBaked({*job_.plan, device_, class_, bindings_});
  if (!baked) return false;
  KILN_RETURN_IF_ERROR(CheckBindings(baked->recipe, bindings_, job_.batch, touched_));
  executable_ = std::move(baked);
  return true;
}

absl::Status JobOperation::Resolve(Plans& plans) {
  KILN_RETURN_IF_ERROR(Interruption());
  KILN_ASSIGN_OR_RETURN(const bool resolved, TryResolve(plans));
  if (resolved) return absl::OkStatus();
  PlanRequest request{*job_.plan, device_, class_, bindings_};
  KILN_ASSIGN_OR_RETURN(Recipe recipe, plans.RecipeFor(request));
  KILN_RETURN_IF_ERROR(CheckBindings(recipe, bindings_, job_.batch, touched_));
  KILN_ASSIGN_OR_RETURN(executable_, plans.Bake(request, std::move(recipe)));
  return absl::OkStatus();
}

PerOperand<BufferUse> JobOperation::BufferUses() const {
  PerOperand<BufferUse> uses;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i]) uses.push_back({buffers_[i].get(), !executable_ || slots()[i].written});
  }
  return uses;
}

void JobOperation::Start() {
  if (compute_queue_) return StartOnBuffers();
  auto self = std::static_pointer_cast<JobOperation>(shared_from_this());
  if (executable_ && FitsLane(*this)) return station_->RunSmall(std::move(self));
  if (executable_) {
    slice_items_ = HostSliceItems(*this, station_->device.spec());
    steps = CeilDiv(job_.batch, slice_items_);
  }
  station_->Transfer(std::move(self));
}

void JobOperation::StartOnBuffers() {
  auto task = std::make_shared<ComputeTask>(ComputeTask{
      .operation = shared_from_this(),
      .run = {.executable = executable_.get(), .batch = job_.batch, .scalars = job_.scalars},
      .finish = [this] { Finish(); },
      .whole = true});
  task->prepare = [this, &run = task->run](runtime::Queue& queue) -> absl::Status {
    if (run.issued()) return absl::OkStatus();
    for (size_t i = 0; i < bindings_.size(); ++i) {
      run.slots.push_back(
          {buffers_[i]->block.get(), bindings_[i].offset * SizeOf(slots()[i].type)});
      KILN_ASSIGN_OR_RETURN(
          run.slots[i].offsets,
          UploadOffsets(bindings_[i].offsets, station_->device, queue, offset_lists_));
    }
    return absl::OkStatus();
  };
  station_->Compute(std::move(task));
}

absl::Status JobOperation::RunStep(int64_t step, Worker& worker) {
  const int64_t first = step * slice_items_;
  return RunHostSlice(*this, {first, std::min(first + slice_items_, job_.batch)}, *station_,
                      worker);
}

void JobOperation::Conclude(const absl::Status& outcome) {
  Tenant& tenant = timeline().tenant();
  (outcome.ok() ? tenant.jobs_completed : tenant.jobs_failed)
      .fetch_add(1, std::memory_order_relaxed);
  job_.operands.clear();
  buffers_.clear();
  offset_lists_.clear();
  executable_.reset();
  if (station_ != nullptr) --station_->load;
}

}  // namespace kiln::schedule
