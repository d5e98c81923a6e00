#include "client/cpp/reports.h"

namespace kiln::client {
namespace {

template <typename Repeated>
auto List(const Repeated& values) {
  return std::vector(values.begin(), values.end());
}

Usage FromWire(const v1::Usage& usage) {
  return {.sessions = usage.sessions(),
          .buffer_bytes = usage.buffer_bytes(),
          .pinned_bytes = usage.pinned_bytes(),
          .queued_operations = usage.queued_operations(),
          .jobs_completed = usage.jobs_completed(),
          .jobs_failed = usage.jobs_failed(),
          .device_seconds = usage.device_seconds()};
}

}  // namespace

DeviceInfo FromWire(const v1::Device& device) {
  return {.name = device.name(),
          .vendor = device.vendor(),
          .driver = device.driver(),
          .family = device.family(),
          .compute_units = device.compute_units(),
          .max_work_group = device.max_work_group(),
          .local_bytes = device.local_bytes(),
          .global_bytes = device.global_bytes(),
          .max_allocation_bytes = device.max_allocation_bytes(),
          .has_f64 = device.has_f64(),
          .capabilities = List(device.capabilities())};
}

DaemonStatus FromWire(const v1::DaemonStatus& status) {
  DaemonStatus result{.version = status.version(),
                      .uptime_seconds = status.uptime_seconds(),
                      .total = FromWire(status.total()),
                      .tenant = status.tenant(),
                      .admin = status.admin(),
                      .kernels_compiled = status.kernels_compiled(),
                      .memory_cache_hits = status.memory_cache_hits(),
                      .disk_cache_hits = status.disk_cache_hits(),
                      .memory_cache_bytes = status.memory_cache_bytes(),
                      .jobs_coalesced = status.jobs_coalesced(),
                      .device_bytes = List(status.device_bytes())};
  for (const auto& [name, usage] : status.tenants()) result.tenants[name] = FromWire(usage);
  return result;
}

Description FromWire(const v1::Description& description) {
  Description result{.plan_id = description.plan_id(),
                     .device = description.device(),
                     .scratch_bytes = description.scratch_bytes(),
                     .table_bytes = description.table_bytes(),
                     .flops = description.flops()};
  for (const v1::OperandUse& use : description.operands()) {
    result.operands.push_back({use.name(), static_cast<Type>(use.type()), List(use.shape()),
                               use.begin(), use.end(), use.needs_contents(), use.written()});
  }
  for (const v1::Kernel& kernel : description.kernels()) {
    result.kernels.push_back({kernel.name(), kernel.source()});
  }
  for (const v1::Pass& pass : description.passes()) {
    result.passes.push_back({pass.kernel(), pass.group_size(), pass.groups()});
  }
  for (const v1::Choice& choice : description.choices()) {
    result.choices.push_back({choice.key(), List(choice.variants()), choice.taken()});
  }
  return result;
}

TuningStep FromWire(const v1::VariantTiming& timing) {
  return {.choice = timing.choice(),
          .variant = timing.variant(),
          .milliseconds = timing.milliseconds(),
          .fault = timing.fault(),
          .winner = timing.winner(),
          .done = timing.done(),
          .total = timing.total()};
}

}  // namespace kiln::client
