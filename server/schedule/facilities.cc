#include "server/schedule/facilities.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace kiln::schedule {
namespace {

constexpr int kMaxBakers = 64;
constexpr std::chrono::seconds kBakerIdleLimit{30};
constexpr std::chrono::seconds kUnusedMemoryLimit{10};

}  // namespace

Facilities::Facilities(EngineOptions engine_options)
    : options(std::move(engine_options)),
      store(options.runtime,
            [this](double seconds) {
              if (options.on_timing) options.on_timing(Phase::kCompile, seconds);
            }),
      plans(devices, options.runtime.memory_cache_bytes),
      bakers(kMaxBakers, kBakerIdleLimit) {}

Facilities::~Facilities() {
  while (std::ranges::any_of(stations, [](const auto& station) { return station->load > 0; })) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

absl::Status Facilities::Open() {
  const auto on_loss = [this](const std::string& reason) { ReportLoss(reason); };
  KILN_ASSIGN_OR_RETURN(devices,
                        runtime::Device::OpenAll(options.runtime, store,
                                                 {on_loss, [this] { plans.DropExecutables(); }}));
  watchdog.emplace(options.hang_timeout, on_loss, [this] {
    for (const auto& device : devices) device->pool().Trim(kUnusedMemoryLimit);
  });
  for (const auto& device : devices) {
    specs.push_back(device->spec());
    KILN_ASSIGN_OR_RETURN(auto station, Station::Create(*device, *watchdog, options));
    stations.push_back(std::move(station));
  }
  return absl::OkStatus();
}

void Facilities::ReportLoss(const std::string& reason) {
  if (!lost_.exchange(true) && options.on_device_lost) options.on_device_lost(reason);
}

absl::Status Facilities::Health() const {
  return lost_ ? absl::UnavailableError("device: it is lost") : absl::OkStatus();
}

std::shared_ptr<const void> Facilities::Pin(const HostMemory& memory) const {
  auto held = std::make_shared<std::vector<std::shared_ptr<const void>>>(1, memory.owner);
  for (const auto& device : devices) held->push_back(device->Pin(memory.bytes, memory.owner));
  return held;
}

absl::StatusOr<int> Facilities::ChooseDevice(std::optional<int> wanted) const {
  if (!wanted) {
    const auto load = [](const auto& station) { return station->load.load(); };
    return static_cast<int>(std::ranges::min_element(stations, {}, load) - stations.begin());
  }
  if (*wanted >= 0 && *wanted < std::ssize(stations)) return *wanted;
  return Invalid("device", "{} is not one of 0 to {}", *wanted, stations.size() - 1);
}

}  // namespace kiln::schedule
