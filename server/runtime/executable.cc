#include "server/runtime/executable.h"

#include <algorithm>

#include "kernels/core/types.h"

namespace kiln::runtime {
namespace {

struct Rates {
  double bytes_per_second = 0;
  double flops_per_second = 0;
  double turn_seconds = 0;
};

Rates RatesOf(const DeviceSpec& device) {
  const double units = device.compute_units;
  if (device.family == Family::kCpu) return {4e9 * units, 4e9 * units, 50e-3};
  if (device.family == Family::kHopper) return {3e12, 60e12, 1e-3};
  return {1e10 * units, 2e11 * units, 2e-3};
}

}  // namespace

Pace Pace::Of(const Recipe& recipe, const DeviceSpec& device) {
  double bytes = 1;
  for (const Slot& slot : recipe.slots) {
    if (slot.distance_bytes == 0 && !slot.listed && !slot.written) continue;
    for (const View& view : slot.views) {
      bytes += static_cast<double>(view.layout.Count() * SizeOf(view.type));
    }
  }
  for (const Scratch& scratch : recipe.scratch)
    bytes += static_cast<double>(scratch.bytes_per_item);
  const Rates rates = RatesOf(device);
  const double seconds =
      std::max(bytes / rates.bytes_per_second, recipe.flops_per_item / rates.flops_per_second);
  return {seconds, rates.turn_seconds, recipe.max_slice_items};
}

int64_t Pace::SliceItems(int64_t batch) const {
  const auto in_a_turn = static_cast<int64_t>(std::max(turn_seconds / item_seconds, 1.0));
  if (max_slice_items <= in_a_turn || batch <= in_a_turn) return std::min(batch, max_slice_items);
  return CeilDiv(batch, CeilDiv(batch, in_a_turn));
}

}  // namespace kiln::runtime
