#include "server/service/reports.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/core/status.h"
#include "server/service/plans.h"

namespace kiln::service {
namespace {

void ToWire(const Usage& stats, v1::Usage& usage) {
  usage.set_sessions(stats.sessions);
  usage.set_buffer_bytes(stats.buffer_bytes);
  usage.set_pinned_bytes(stats.pinned_bytes);
  usage.set_queued_operations(stats.queued_operations);
  usage.set_jobs_completed(stats.jobs_completed);
  usage.set_jobs_failed(stats.jobs_failed);
  usage.set_device_seconds(stats.device_seconds);
}

// The bytes of a view over the batch, as the longest runs that they form.
v1::Runs RunsOf(const Slot& slot, const View& view, int64_t offset, int64_t batch) {
  const int64_t element = SizeOf(view.type);
  int64_t begin = offset * SizeOf(slot.type) + view.layout.offset * element;
  std::vector<Axis> axes;
  const auto add = [&](int64_t extent, int64_t stride) {
    if (extent == 1 || stride == 0) return;
    if (stride < 0) begin += (extent - 1) * stride;
    axes.push_back({extent, std::abs(stride)});
  };
  for (const Axis& axis : view.layout.axes) add(axis.extent, axis.stride * element);
  if (!slot.listed) add(batch, slot.distance_bytes);
  std::ranges::sort(axes, std::greater(), &Axis::stride);

  int64_t bytes = element;
  for (; !axes.empty() && axes.back().stride <= bytes; axes.pop_back()) {
    bytes += (axes.back().extent - 1) * axes.back().stride;
  }
  v1::Runs runs;
  runs.set_begin(begin);
  runs.set_bytes(bytes);
  for (const Axis& axis : axes) {
    runs.add_counts(axis.extent);
    runs.add_strides(axis.stride);
  }
  return runs;
}

void AddWrittenRuns(const Slot& slot, int64_t offset, int64_t batch, v1::OperandUse& use) {
  for (const View& view : slot.views) {
    if (view.access == Access::kRead || view.layout.Count() == 0) continue;
    v1::Runs runs = RunsOf(slot, view, offset, batch);
    if (!slot.listed && runs.bytes() == use.end() - use.begin()) return use.clear_written_runs();
    *use.add_written_runs() = std::move(runs);
  }
}

void AddRecipe(const Recipe& recipe, int64_t batch, bool source, v1::Description& description) {
  for (const Table& table : recipe.tables) {
    description.set_table_bytes(description.table_bytes() + table.bytes);
  }
  for (const Kernel& kernel : recipe.kernels) {
    v1::Kernel* message = description.add_kernels();
    message->set_name(kernel.name);
    if (source) message->set_source(kernel.source);
  }
  for (const Launch& launch : recipe.launches) {
    v1::Pass* pass = description.add_passes();
    pass->set_kernel(launch.kernel);
    pass->set_group_size(launch.grid.group_size);
    pass->set_groups(launch.grid.Groups(batch));
  }
  for (const Choice& choice : recipe.choices) {
    v1::Choice* message = description.add_choices();
    message->set_key(choice.key);
    message->mutable_variants()->Add(choice.variants.begin(), choice.variants.end());
    message->set_taken(choice.taken);
  }
  description.set_flops(recipe.flops_per_item * static_cast<double>(batch));
}

}  // namespace

void ListDevices(const schedule::Engine& engine, v1::DeviceList& list) {
  for (const DeviceSpec& spec : engine.devices()) {
    v1::Device* device = list.add_devices();
    device->set_name(spec.name);
    device->set_vendor(spec.vendor);
    device->set_driver(spec.driver);
    device->set_family(std::string(NameOf(spec.family)));
    device->set_compute_units(spec.compute_units);
    device->set_max_work_group(spec.max_work_group);
    device->set_local_bytes(spec.local_bytes);
    device->set_global_bytes(spec.global_bytes);
    device->set_max_allocation_bytes(spec.max_allocation_bytes);
    device->set_has_f64(spec.has_f64);
    for (const Capability capability : spec.capabilities) {
      device->add_capabilities(std::string(NameOf(capability)));
    }
  }
}

absl::Status ReportStatus(Backend& backend, const auth::Identity& caller,
                          v1::DaemonStatus& status) {
  if (backend.health == Health::kStarting)
    return absl::UnavailableError("the daemon is not ready yet");

  const DaemonStatus stats = backend.engine().Stats();
  status.set_version(KILN_VERSION);
  status.set_uptime_seconds(
      std::chrono::duration<double>(std::chrono::steady_clock::now() - backend.started).count());
  ToWire(stats.total, *status.mutable_total());
  for (const auto& [name, usage] : stats.tenants) {
    if (caller.admin || name == caller.tenant) ToWire(usage, (*status.mutable_tenants())[name]);
  }
  status.set_tenant(caller.tenant);
  status.set_admin(caller.admin);
  status.set_kernels_compiled(stats.kernels_compiled);
  status.set_memory_cache_hits(stats.memory_cache_hits);
  status.set_disk_cache_hits(stats.disk_cache_hits);
  status.set_memory_cache_bytes(stats.memory_cache_bytes);
  status.set_jobs_coalesced(stats.jobs_coalesced);
  status.mutable_device_bytes()->Add(stats.device_bytes.begin(), stats.device_bytes.end());
  return absl::OkStatus();
}

absl::Status Describe(schedule::Engine& engine, schedule::Session& session,
                      const v1::DescribeRequest& request, v1::Description& description) {
  KILN_ASSIGN_OR_RETURN(const auto job,
                        ReadJob(engine, request.job(), description.mutable_plan_id()));
  KILN_ASSIGN_OR_RETURN(const auto described, session.Describe(job, request.bake()));
  description.set_device(described.device);
  description.set_scratch_bytes(described.scratch_bytes);
  for (size_t i = 0; i < described.operands.size(); ++i) {
    const schedule::OperandUse& use = described.operands[i];
    v1::OperandUse& message = *description.add_operands();
    message.set_name(use.name);
    message.set_type(static_cast<v1::Type>(use.type));
    message.set_offset_type(static_cast<v1::Type>(described.recipe->slots[i].type));
    message.mutable_shape()->Add(use.shape.begin(), use.shape.end());
    message.set_begin(use.bytes.begin);
    message.set_end(use.bytes.end);
    message.set_needs_contents(use.needs_contents);
    message.set_written(use.written);
    if (use.written && !use.bytes.empty()) {
      const int64_t offset = i < job.operands.size() ? job.operands[i].offset : 0;
      AddWrittenRuns(described.recipe->slots[i], offset, job.batch, message);
    }
  }
  AddRecipe(*described.recipe, job.batch, request.source(), description);
  return absl::OkStatus();
}

void ToWire(const TuningStep& timing, v1::VariantTiming& message) {
  message.set_choice(timing.choice);
  message.set_variant(timing.variant);
  message.set_milliseconds(timing.milliseconds);
  message.set_fault(timing.fault);
  message.set_winner(timing.winner);
  message.set_done(timing.done);
  message.set_total(timing.total);
}

}  // namespace kiln::service
