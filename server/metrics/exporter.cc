#include "server/metrics/exporter.h"

#include <prometheus/exposer.h>

#include "kernels/core/status.h"
#include "server/metrics/collector.h"

namespace kiln::metrics {

absl::StatusOr<std::unique_ptr<Exporter>> Exporter::Start(const std::string& address,
                                                          Sources sources) {
  // The HTTP server would take a bare port to mean every interface.
  const size_t colon = address.rfind(':');
  if (colon == std::string::npos || colon == 0) {
    return Invalid("metrics", "'{}' is not HOST:PORT", address);
  }
  std::unique_ptr<Exporter> exporter(new Exporter);
  exporter->collector_ = std::make_shared<Collector>(std::move(sources));
  try {
    exporter->exposer_ = std::make_unique<prometheus::Exposer>(address);
  } catch (const std::exception&) {
    return Invalid("metrics", "cannot listen on {}: it is in use, or not an address of this host",
                   address);
  }
  exporter->exposer_->RegisterCollectable(exporter->collector_);
  return exporter;
}

Exporter::~Exporter() = default;

int Exporter::port() const { return exposer_->GetListeningPorts().front(); }

}  // namespace kiln::metrics
