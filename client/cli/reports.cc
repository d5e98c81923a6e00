// The commands devices, status and top.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "client/cli/commands.h"
#include "client/cli/text.h"

namespace kiln::cli {
namespace {

using Json = nlohmann::ordered_json;

Json JsonOf(const DeviceInfo& device) {
  return {{"name", device.name},
          {"vendor", device.vendor},
          {"driver", device.driver},
          {"family", device.family},
          {"compute_units", device.compute_units},
          {"max_work_group", device.max_work_group},
          {"local_bytes", device.local_bytes},
          {"global_bytes", device.global_bytes},
          {"max_allocation_bytes", device.max_allocation_bytes},
          {"has_f64", device.has_f64},
          {"capabilities", device.capabilities}};
}

Json JsonOf(const Usage& usage) {
  return {{"jobs_completed", usage.jobs_completed},       {"jobs_failed", usage.jobs_failed},
          {"queued_operations", usage.queued_operations}, {"sessions", usage.sessions},
          {"buffer_bytes", usage.buffer_bytes},           {"pinned_bytes", usage.pinned_bytes},
          {"device_seconds", usage.device_seconds}};
}

Json JsonOf(const DaemonStatus& status) {
  Json json = {{"version", status.version}, {"uptime_seconds", status.uptime_seconds}};
  json.update(JsonOf(status.total));
  json.update({{"jobs_coalesced", status.jobs_coalesced},
               {"kernels_compiled", status.kernels_compiled},
               {"memory_cache_hits", status.memory_cache_hits},
               {"disk_cache_hits", status.disk_cache_hits},
               {"memory_cache_bytes", status.memory_cache_bytes},
               {"device_bytes", status.device_bytes},
               {"tenant", status.tenant},
               {"admin", status.admin},
               {"tenants", Json::object()}});
  for (const auto& [name, usage] : status.tenants) json["tenants"][name] = JsonOf(usage);
  return json;
}

std::string Dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void PrintTopRow(std::string_view name, const Usage& now, const Usage& before, double seconds) {
  fmt::print("{:<28} {:>8.1f} {:>10.0f} {:>7} {:>7} {:>8} {:>11} {:>11}\n", Printable(name),
             100 * std::max(now.device_seconds - before.device_seconds, 0.0) / seconds,
             std::max<int64_t>(now.jobs_completed - before.jobs_completed, 0) / seconds,
             now.queued_operations, now.jobs_failed, now.sessions, BytesText(now.buffer_bytes),
             BytesText(now.pinned_bytes));
}

void PrintTopScreen(const std::vector<DeviceInfo>& devices, const DaemonStatus& now,
                    DaemonStatus& before, double seconds) {
  fmt::print("kilnd {}, up {:.0f} s, {} kernels compiled\n", now.version, now.uptime_seconds,
             now.kernels_compiled);
  for (size_t i = 0; i < std::min(devices.size(), now.device_bytes.size()); ++i) {
    fmt::print("device {}: {}, {} of {}\n", i, devices[i].name, BytesText(now.device_bytes[i]),
               BytesText(devices[i].global_bytes));
  }
  fmt::print("\n{:<28} {:>8} {:>10} {:>7} {:>7} {:>8} {:>11} {:>11}\n", "TENANT", "DEVICE%",
             "JOBS/S", "QUEUED", "FAILED", "SESSIONS", "BUFFERS", "PINNED");
  PrintTopRow("(all)", now.total, before.total, seconds);
  std::multimap<double, std::string> busiest_first;
  for (const auto& [name, usage] : now.tenants) {
    busiest_first.emplace(before.tenants[name].device_seconds - usage.device_seconds, name);
  }
  for (const auto& [key, name] : busiest_first) {
    PrintTopRow(name, now.tenants.at(name), before.tenants[name], seconds);
  }
  fmt::print("\n");
  std::fflush(stdout);
}

}  // namespace

void PrintDevices(const Client& client, bool json) {
  const std::vector<DeviceInfo> devices = client.Devices();
  if (json) {
    Json list = Json::array();
    for (const DeviceInfo& device : devices) list.push_back(JsonOf(device));
    fmt::print("{}\n", Dump(list, 2));
    return;
  }
  for (size_t index = 0; index < devices.size(); ++index) {
    const DeviceInfo& device = devices[index];
    fmt::print("{}: {}\n   {}, {} compute units, {} (largest buffer {}), {} local{}\n   {}\n",
               index, device.name, device.family, device.compute_units,
               BytesText(device.global_bytes), BytesText(device.max_allocation_bytes),
               BytesText(device.local_bytes), device.has_f64 ? ", f64" : "", device.driver);
    if (!device.capabilities.empty()) fmt::print("   {}\n", fmt::join(device.capabilities, ", "));
  }
}

void PrintStatus(const Client& client, bool json) {
  const Json status = JsonOf(client.Status());
  if (json) {
    fmt::print("{}\n", Dump(status, 2));
    return;
  }
  for (const auto& field : status.items()) {
    const Json& value = field.value();
    if (value.is_object()) continue;
    fmt::print("{:<20}{}\n", field.key(),
               value.is_string() ? Printable(value.get<std::string>()) : Dump(value));
  }
}

void PrintTop(const Client& client, double interval_seconds, int count) {
  using Seconds = std::chrono::duration<double>;
  const std::vector<DeviceInfo> devices = client.Devices();
  DaemonStatus before = client.Status();
  auto then = std::chrono::steady_clock::now();
  for (int64_t shown = 0; count == 0 || shown < count; ++shown) {
    std::this_thread::sleep_for(Seconds(interval_seconds));
    DaemonStatus now = client.Status();
    const auto earlier = std::exchange(then, std::chrono::steady_clock::now());
    if (isatty(STDOUT_FILENO) != 0) fmt::print("\x1b[H\x1b[2J");
    PrintTopScreen(devices, now, before, Seconds(then - earlier).count());
    before = std::move(now);
  }
}

}  // namespace kiln::cli
