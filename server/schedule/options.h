// The engine's settings.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "server/runtime/options.h"

namespace kiln::schedule {

// What one tenant may hold at a time, over all its sessions.
struct Quotas {
  // 0: nine tenths of each device.
  int64_t device_bytes = 0;
  // 0: a quarter of the host's memory.
  int64_t pinned_bytes = 0;
  int plans = 4096;
  // Further ones wait their turn.
  int concurrent_bakes = 8;
  int sessions = 1024;
  int queued_operations = 65536;
};

enum class Phase : uint8_t { kQueue, kTransfer, kCompute, kCompile };

struct EngineOptions {
  runtime::Options runtime;
  Quotas quotas;
  // Shares of device time by tenant. Others have weight 1.
  std::map<std::string, double> weights;
  // How long an idle worker spins before it sleeps. Unset: as suits the device and the host.
  std::optional<std::chrono::microseconds> spin;
  // A device that finishes nothing for this long counts as lost.
  std::chrono::seconds hang_timeout{60};
  // Called once if a device is lost or hung. All later operations fail with UNAVAILABLE.
  std::function<void(const std::string& reason)> on_device_lost;
  // Called on hot paths, from any thread.
  std::function<void(Phase, double seconds)> on_timing;
};

}  // namespace kiln::schedule
