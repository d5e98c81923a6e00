#include "server/metrics/collector.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <limits>

namespace kiln::metrics {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using schedule::Phase;
using Labels = std::vector<ClientMetric::Label>;

constexpr auto kCounter = MetricType::Counter;
constexpr auto kGauge = MetricType::Gauge;

class Families {
 public:
  Families& Begin(std::string name, MetricType type, std::string help) {
    all.push_back({.name = std::move(name), .help = std::move(help), .type = type});
    return *this;
  }
  Families& Add(double value, Labels labels = {}) {
    all.back().metric.push_back({.label = std::move(labels), .counter = {value}, .gauge = {value}});
    return *this;
  }
  std::vector<MetricFamily> all;
};

void AddTimings(const Timings& timings, Families& out) {
  out.Begin("kiln_phase_seconds", MetricType::Histogram, "Time of operations in each phase.");
  for (const auto& [phase, name] : {std::pair{Phase::kQueue, "queue"},
                                    {Phase::kTransfer, "transfer"},
                                    {Phase::kCompute, "compute"},
                                    {Phase::kCompile, "compile"}}) {
    const auto from = timings.Of(phase);
    ClientMetric::Histogram to = {.sample_sum = from.nanoseconds * 1e-9};
    for (size_t i = 0; i < from.counts.size(); ++i) {
      to.sample_count += from.counts[i];
      to.bucket.push_back({to.sample_count, i < Timings::kBounds.size()
                                                ? Timings::kBounds[i]
                                                : std::numeric_limits<double>::infinity()});
    }
    out.all.back().metric.push_back({.label = {{"phase", name}}, .histogram = std::move(to)});
  }
}

void AddTenants(const Usage& total, const std::map<std::string, Usage>& tenants, Families& out) {
  const auto add = [&](auto field, const std::string& name, MetricType type,
                       const std::string& help) {
    out.Begin("kiln_" + name, type, help + ".").Add(total.*field);
    out.Begin("kiln_tenant_" + name, type, help + ", by tenant.");
    for (const auto& [tenant, stats] : tenants) out.Add(stats.*field, {{"tenant", tenant}});
  };
  add(&Usage::sessions, "sessions", kGauge, "Open sessions");
  add(&Usage::buffer_bytes, "buffer_bytes", kGauge, "Device memory held by sessions");
  add(&Usage::pinned_bytes, "pinned_bytes", kGauge, "Pinned host memory");
  add(&Usage::queued_operations, "queued_operations", kGauge, "Operations not yet done");
  add(&Usage::jobs_completed, "jobs_completed_total", kCounter, "Jobs that succeeded");
  add(&Usage::jobs_failed, "jobs_failed_total", kCounter, "Jobs that failed");
  add(&Usage::device_seconds, "device_seconds_total", kCounter, "Device time used");
}

void AddDevices(const std::vector<DeviceSpec>& devices, const std::vector<int64_t>& used,
                Families& out) {
  const auto labels = [&](size_t i) {
    return Labels{{"device", std::to_string(i)}, {"name", devices[i].name}};
  };
  out.Begin("kiln_device_capacity_bytes", kGauge, "Memory of each device.");
  for (size_t i = 0; i < devices.size(); ++i) out.Add(devices[i].global_bytes, labels(i));
  out.Begin("kiln_device_allocated_bytes", kGauge, "Memory allocated, pooled memory included.");
  for (size_t i = 0; i < devices.size(); ++i) out.Add(i < used.size() ? used[i] : 0, labels(i));
}

void AddProcess(Families& out) {
  double virtual_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  out.Begin("process_resident_memory_bytes", kGauge, "Resident memory of the daemon.")
      .Add(resident_pages * sysconf(_SC_PAGESIZE));
  std::error_code ignored;
  out.Begin("process_open_fds", kGauge, "Open file descriptors.")
      .Add(std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {}));
  out.Begin("process_max_fds", kGauge, "The limit on file descriptors.").Add(sysconf(_SC_OPEN_MAX));
}

}  // namespace

Collector::Tenants Collector::Labelled(const Tenants& tenants) const {
  for (auto& [label, sum] : by_label_) {
    sum.sessions = sum.buffer_bytes = sum.pinned_bytes = sum.queued_operations = 0;
  }
  for (const auto& [tenant, now] : tenants) {
    const bool own_label = by_label_.contains(tenant) || by_label_.size() < kMaxTenantLabels;
    Usage& sum = by_label_[own_label ? tenant : "other"];
    const Usage& before = last_scrape_[tenant];
    const auto add_growth = [&, &now = now](auto field) {
      sum.*field += now.*field >= before.*field ? now.*field - before.*field : now.*field;
    };
    add_growth(&Usage::jobs_completed);
    add_growth(&Usage::jobs_failed);
    add_growth(&Usage::device_seconds);
    sum.sessions += now.sessions;
    sum.buffer_bytes += now.buffer_bytes;
    sum.pinned_bytes += now.pinned_bytes;
    sum.queued_operations += now.queued_operations;
  }
  last_scrape_ = tenants;
  return by_label_;
}

std::vector<MetricFamily> Collector::Collect() const {
  const std::lock_guard lock(mutex_);
  const DaemonStatus stats = sources_.stats();
  Families out;
  out.Begin("kiln_serving", kGauge, "1 while the daemon reports itself healthy.")
      .Add(sources_.serving() ? 1 : 0);
  AddTimings(*sources_.timings, out);
  AddTenants(stats.total, Labelled(stats.tenants), out);
  out.Begin("kiln_jobs_coalesced_total", kCounter, "Jobs that shared a launch.")
      .Add(stats.jobs_coalesced);
  out.Begin("kiln_kernels_compiled_total", kCounter, "Kernels compiled from source.")
      .Add(stats.kernels_compiled);
  out.Begin("kiln_cache_hits_total", kCounter, "Kernels found in a cache.")
      .Add(stats.memory_cache_hits, {{"cache", "memory"}})
      .Add(stats.disk_cache_hits, {{"cache", "disk"}});
  out.Begin("kiln_memory_cache_bytes", kGauge, "Size of the kernel cache in memory.")
      .Add(stats.memory_cache_bytes);
  AddDevices(sources_.devices, stats.device_bytes, out);
  AddProcess(out);
  return std::move(out.all);
}

}  // namespace kiln::metrics
