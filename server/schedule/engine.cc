#include "server/schedule/engine.h"

#include <mutex>
#include <utility>

#include "server/schedule/engine_session.h"
#include "server/schedule/facilities.h"

namespace kiln::schedule {
namespace {

constexpr size_t kRememberedTenants = 1024;

void Accumulate(const Usage& part, Usage& total) {
  total.sessions += part.sessions;
  total.buffer_bytes += part.buffer_bytes;
  total.pinned_bytes += part.pinned_bytes;
  total.queued_operations += part.queued_operations;
  total.jobs_completed += part.jobs_completed;
  total.jobs_failed += part.jobs_failed;
  total.device_seconds += part.device_seconds;
}

}  // namespace

struct Engine::State {
  explicit State(EngineOptions options) : facilities(std::move(options)) {}

  std::shared_ptr<Tenant> TenantNamed(const std::string& name) {
    const std::lock_guard lock(mutex);
    if (const auto found = tenants.find(name); found != tenants.end()) return found->second;
    if (tenants.size() >= kRememberedTenants) {
      std::erase_if(tenants, [&](const auto& entry) {
        const bool idle = entry.second.use_count() == 1;
        if (idle) Accumulate(entry.second->Stats(), forgotten);
        return idle;
      });
    }
    const EngineOptions& options = facilities.options;
    const auto weight = options.weights.find(name);
    return tenants[name] =
               std::make_shared<Tenant>(weight != options.weights.end() ? weight->second : 1,
                                        options.quotas, facilities.specs);
  }

  Facilities facilities;
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Tenant>> tenants;
  Usage forgotten;
};

Engine::Engine(std::unique_ptr<State> state) : state_(std::move(state)) {}

Engine::~Engine() = default;

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(EngineOptions options) {
  for (const auto& [tenant, weight] : options.weights) {
    if (!(weight >= 1e-3 && weight <= 1e6)) {
      return Invalid("weight", "{} for {} is outside 0.001 to 1000000", weight, tenant);
    }
  }
  auto state = std::make_unique<State>(std::move(options));
  KILN_RETURN_IF_ERROR(state->facilities.Open());
  return std::unique_ptr<Engine>(new Engine(std::move(state)));
}

const std::vector<DeviceSpec>& Engine::devices() const { return state_->facilities.specs; }

std::shared_ptr<Plan> Engine::AddPlan(const std::string& id, Problem problem) {
  return state_->facilities.plans.Add(id, std::move(problem));
}

std::shared_ptr<Plan> Engine::FindPlan(const std::string& id) {
  return state_->facilities.plans.Find(id);
}

absl::StatusOr<std::shared_ptr<Session>> Engine::OpenSession(const std::string& tenant) {
  KILN_RETURN_IF_ERROR(state_->facilities.Health());
  const std::shared_ptr<Tenant> owner = state_->TenantNamed(tenant);
  KILN_ASSIGN_OR_RETURN(Quota::Lease place, owner->sessions.Take(1));
  return MakeSession(state_->facilities, owner, std::move(place));
}

std::shared_ptr<Session> Engine::OpenTransientSession(const std::string& tenant) {
  return MakeSession(state_->facilities, state_->TenantNamed(tenant), {});
}

std::shared_ptr<const void> Engine::Pin(const HostMemory& memory) const {
  return state_->facilities.Pin(memory);
}

DaemonStatus Engine::Stats() const {
  const Facilities& facilities = state_->facilities;
  DaemonStatus stats{.kernels_compiled = facilities.store.compiled(),
                     .memory_cache_hits = facilities.plans.hits(),
                     .disk_cache_hits = facilities.store.disk_hits(),
                     .memory_cache_bytes = facilities.plans.bytes()};
  for (const auto& station : facilities.stations) {
    stats.jobs_coalesced += station->jobs_coalesced;
    stats.device_bytes.push_back(station->device.pool().allocated_bytes());
  }
  const std::lock_guard lock(state_->mutex);
  stats.total = state_->forgotten;
  for (const auto& [name, tenant] : state_->tenants) {
    Accumulate(stats.tenants[name] = tenant->Stats(), stats.total);
  }
  return stats;
}

void Engine::ClearCache(bool tuning) {
  Facilities& facilities = state_->facilities;
  facilities.store.Clear(tuning);
  for (const auto& device : facilities.devices) device->Forget();
  facilities.plans.DropExecutables();
}

}  // namespace kiln::schedule
