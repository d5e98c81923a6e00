// What planners know of a device, as plain data.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace kiln {

// Selects the default tuning.
enum class Family : uint8_t { kCpu, kGpu, kHopper };

// Features that a driver does not promise. A device has one only after passing its self-check.
enum class Capability : uint8_t {
  kLargeLocal,  // a static local array of kLargeLocalBytes
  kPtx,         // inline PTX: shuffles, cache hints and cp.async
  kMma,         // mma.sync and ldmatrix, for f16, bf16, tf32 and f64
  kBulkCopy,    // cp.async.bulk with an mbarrier
  kWgmma,
  kTensorMap,  // tensor maps made on the device, and the bulk copies that take them
};
inline constexpr int64_t kLargeLocalBytes = int64_t{226} * 1024;

std::string_view NameOf(Family family);
std::string_view NameOf(Capability capability);

struct DeviceSpec {
  std::string name;
  std::string vendor;
  // Platform, device and driver versions: what a compiled binary depends on.
  std::string driver;
  Family family = Family::kGpu;
  // NVIDIA's compute capability as 10 * major + minor, or 0.
  int nvidia_architecture = 0;
  int compute_units = 1;
  int max_work_group = 256;
  // What one work-group may declare.
  int64_t local_bytes = int64_t{32} * 1024;
  // The last-level cache.
  int64_t cache_bytes = 0;
  int64_t global_bytes = 0;
  int64_t max_allocation_bytes = 0;
  bool has_f64 = false;
  std::set<Capability> capabilities;

  bool Has(Capability capability) const { return capabilities.contains(capability); }
};

}  // namespace kiln
