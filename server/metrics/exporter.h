// Serves the daemon's figures to Prometheus, at /metrics.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/metrics/timings.h"
#include "server/schedule/engine.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace kiln::metrics {

// Tenants past this many are reported together, as "other".
inline constexpr size_t kMaxTenantLabels = 64;

// Read at each scrape, on the exporter's thread. All of it must outlive the exporter.
struct Sources {
  const Timings* timings = nullptr;
  std::function<DaemonStatus()> stats;
  // What the health service answers.
  std::function<bool()> serving;
  std::vector<DeviceSpec> devices;
};

class Exporter {
 public:
  // `address` is HOST:PORT. Port 0 takes a free one.
  static absl::StatusOr<std::unique_ptr<Exporter>> Start(const std::string& address,
                                                         Sources sources);
  ~Exporter();

  int port() const;

 private:
  Exporter() = default;

  std::shared_ptr<prometheus::Collectable> collector_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace kiln::metrics
