// The daemon without its transports: devices, plans, tenants and their sessions.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kernels/core/device_spec.h"
#include "kiln/problem.h"
#include "server/schedule/options.h"
#include "server/schedule/session.h"

namespace kiln::schedule {

// Thread-safe. It must outlive its sessions.
class Engine {
 public:
  static absl::StatusOr<std::unique_ptr<Engine>> Create(EngineOptions options);
  // Waits for the work that is on a device.
  ~Engine();

  const std::vector<DeviceSpec>& devices() const;

  // `id` must determine the problem. Nothing is validated or compiled until the plan is used.
  std::shared_ptr<Plan> AddPlan(const std::string& id, Problem problem);
  // A plan that a session retains or that was used lately, or null.
  std::shared_ptr<Plan> FindPlan(const std::string& id);

  absl::StatusOr<std::shared_ptr<Session>> OpenSession(const std::string& tenant);
  // For calls that bring all their data. It is cheap, and not counted as a session.
  std::shared_ptr<Session> OpenTransientSession(const std::string& tenant);
  // As Session::Pin, for memory of the daemon's own.
  std::shared_ptr<const void> Pin(const HostMemory& memory) const;

  // With the tenants that have a session, and a bounded number of recent ones. The caller fills in
  // the fields about itself and the process.
  DaemonStatus Stats() const;
  // Forgets compiled kernels, and tuning if asked, in memory and on disk.
  void ClearCache(bool tuning);

 private:
  struct State;
  explicit Engine(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace kiln::schedule
