#include "kernels/fft/resources.h"

#include <algorithm>
#include <numeric>

#include "kernels/core/types.h"
#include "kernels/fft/numbers.h"

namespace kiln::fft {
namespace {

constexpr int64_t kRegistersPerUnit = 65536;
constexpr int kThreadsPerUnit = 2048;
constexpr int kGroupsPerUnit = 32;
// The elements that a mixing step has in registers beside those that it holds.
constexpr int kMixedAtOnce = 8;

// `cut` is the stage whose digit each work-item holds by itself.
Runs RunsOf(const TileSpace& space, const Tiling& tiling, Side side, const Stage& cut) {
  const std::vector<int>& order = space.order(side);
  const int64_t element = space.element_bytes;
  const int64_t unit = order.empty() ? element : space.axes[order[0]].stride(side);
  if (unit > 2 * element) return {element, element, unit};
  Runs runs{.length = unit, .alignment = kLineBytes};
  bool ended = false;
  for (const int index : order) {
    const TileAxis& axis = space.axes[index];
    if (ended || axis.stride(side) > runs.length + 2 * unit) {
      ended = true;
      runs.alignment = std::gcd(runs.alignment, axis.stride(side));
      if (runs.pitch == 0 && tiling.chunks[index] > 1) runs.pitch = axis.stride(side);
      continue;
    }
    const int64_t count = tiling.chunks[index] / (index == cut.axis ? cut.radix : 1);
    runs.length = std::max(runs.length, axis.stride(side) * std::min(count, axis.filled(side)));
    ended = count < axis.filled(side) && (count < axis.extent || !axis.transformed);
    if (ended) runs.alignment = std::gcd(runs.alignment, runs.length);
  }
  runs.alignment = std::max(runs.alignment, std::min(unit, element));
  return runs;
}

}  // namespace

Runs TileRuns(const TileSpace& space, const Tiling& tiling, Side side) {
  return RunsOf(space, tiling, side, {});
}

Runs LaneRuns(const TileSpace& space, const Tiling& tiling, Side side) {
  if (tiling.stages.empty() || tiling.sweeps(side)) return TileRuns(space, tiling, side);
  const bool first = side == Side::kIn || space.method != Method::kDirect;
  return RunsOf(space, tiling, side, first ? tiling.stages.front() : tiling.stages.back());
}

Sweep SweepOf(std::span<const int64_t> extents, int threads) {
  Sweep sweep;
  int64_t count = 1;
  for (size_t i = 0; i < extents.size(); ++i) {
    count *= extents[i];
    if (extents[i] >= std::min<int64_t>(8, extents[sweep.held])) sweep.held = i;
  }
  const int64_t extent = extents[sweep.held];
  const int64_t rounds = CeilDiv(count, threads * kMaxSweptAtOnce);
  sweep.width = std::clamp<int64_t>(rounds * threads / (count / extent),
                                    CeilDiv(extent, kMaxSweptAtOnce), extent);
  return sweep;
}

int RegistersNeeded(const TileSpace& space, const Tiling& tiling) {
  int most = 8;
  for (const Stage& stage : tiling.stages) {
    const bool large_prime = stage.radix > 13 && !IsSmooth(stage.radix, 13);
    most = std::max(most, large_prime ? stage.radix * 5 / 4 : stage.radix);
  }
  if (!tiling.stages.empty() && !tiling.sweep_in && space.in_work >= 3 * kStepWork) {
    // Such a source loads two values for each element.
    most = std::max(most, tiling.stages.front().radix * 3 / 2);
  }
  if (space.method != Method::kDirect) most = std::max(most, tiling.stages.back().radix * 5 / 4);
  if (space.mixes) {
    // Work-items hold the whole tile, and read two bins of the filter and a mirror image for each.
    const int radix = tiling.stages.back().radix;
    const int64_t held = RoundUp(CeilDiv(tiling.Elements(), tiling.threads), radix);
    most = std::max(most, static_cast<int>(std::min<int64_t>(held, 256)) + kMixedAtOnce);
  }
  return most * space.element_bytes / 4 + 2 * space.element_bytes + 8;
}

int RegistersEach(int groups, int threads) {
  // Each of four schedulers has a quarter of the registers, for whole warps.
  const int64_t warps = RoundUp(groups * CeilDiv(threads, kWarp), 4);
  return static_cast<int>(std::min<int64_t>(kRegistersPerUnit / (warps * kWarp) / 8 * 8, 255));
}

bool UsesTile(const TileSpace& space, const Tiling& tiling) {
  return tiling.stages.size() + space.mixes + tiling.sweep_in + tiling.sweep_out > 1;
}

int64_t LocalBytes(const TileSpace& space, const Tiling& tiling) {
  return 1024 + (UsesTile(space, tiling) ? tiling.Elements() * space.element_bytes * 33 / 32 : 0);
}

std::array<int, 2> ResidentGroups(const TileSpace& space, const Tiling& tiling,
                                  const DeviceSpec& device) {
  const int64_t unit_bytes = device.local_bytes < kLargeLocalBytes / 2 ? 3 * device.local_bytes
                                                                       : device.local_bytes + 2048;
  const auto most = static_cast<int>(
      std::clamp<int64_t>(unit_bytes / LocalBytes(space, tiling), 1,
                          std::min(kGroupsPerUnit, kThreadsPerUnit / tiling.threads)));
  const int needed = RegistersNeeded(space, tiling);
  const auto with = [&](int registers) {
    int groups = most;
    while (groups > 0 && RegistersEach(groups, tiling.threads) < registers) --groups;
    return groups;
  };
  // Given room, the compiler takes some more registers to start loads early.
  return {with(needed + 12), with(needed)};
}

}  // namespace kiln::fft
