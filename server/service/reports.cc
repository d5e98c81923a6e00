#include "server/service/reports.h"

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
