// What all sessions of an engine share.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "server/runtime/device.h"
#include "server/runtime/elastic_pool.h"
#include "server/schedule/options.h"
#include "server/schedule/plans.h"
#include "server/schedule/station.h"
#include "server/schedule/watchdog.h"

namespace kiln::schedule {

// Thread-safe once opened. Later members use earlier ones, and so end before them.
class Facilities {
 public:
  explicit Facilities(EngineOptions engine_options);
  // Waits for all operations to end.
  ~Facilities();
  absl::Status Open();

  // UNAVAILABLE once a device is lost.
  absl::Status Health() const;
  // `wanted` if it names a device, or else the least busy one.
  absl::StatusOr<int> ChooseDevice(std::optional<int> wanted) const;
  // For every device. It lasts, and holds the memory's owner, until the result is let go.
  std::shared_ptr<const void> Pin(const HostMemory& memory) const;

  const EngineOptions options;
  runtime::KernelStore store;
  Plans::Devices devices;
  std::vector<DeviceSpec> specs;
  Plans plans;
  std::optional<Watchdog> watchdog;
  std::vector<std::unique_ptr<Station>> stations;
  runtime::ElasticPool bakers;

 private:
  void ReportLoss(const std::string& reason);

  std::atomic<bool> lost_ = false;
};

}  // namespace kiln::schedule
