// Turns the engine's figures into Prometheus's metric families.
#pragma once

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "server/metrics/exporter.h"

namespace kiln::metrics {

class Collector : public prometheus::Collectable {
 public:
  explicit Collector(Sources sources) : sources_(std::move(sources)) {}
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  using Tenants = std::map<std::string, Usage>;

  // By label. Counters never fall, even when the engine forgets a tenant.
  Tenants Labelled(const Tenants& tenants) const;

  const Sources sources_;
  mutable std::mutex mutex_;
  mutable Tenants last_scrape_;
  mutable Tenants by_label_;
};

}  // namespace kiln::metrics
