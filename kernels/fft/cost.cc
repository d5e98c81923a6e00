#include "kernels/fft/cost.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/core/types.h"
#include "kernels/fft/butterfly.h"
#include "kernels/fft/numbers.h"

namespace kiln::fft {
namespace {

constexpr int64_t kSectorBytes = 32;
constexpr int64_t kRegistersPerUnit = 65536;
constexpr int kWarp = 32;

double Norm(double a, double b, double power) {
  return std::pow(std::pow(a, power) + std::pow(b, power), 1 / power);
}

// `cut` is the stage whose digit each work-item holds by itself.
int64_t Run(const TileSpace& space, const Tiling& tiling, Side side, const Stage& cut) {
  const std::vector<int>& order = space.order(side);
  if (order.empty()) return space.element_bytes;
  const int64_t unit = space.axes[order[0]].stride(side);
  if (unit > 2 * space.element_bytes) return space.element_bytes;
  int64_t span = unit;
  for (const int index : order) {
    const TileAxis& axis = space.axes[index];
    if (axis.stride(side) > span + 2 * unit) break;
    const int64_t count = tiling.chunks[index] / (index == cut.axis ? cut.radix : 1);
    span = std::max(span, axis.stride(side) * std::min(count, axis.filled));
    if (count < axis.filled && (count < axis.extent || !axis.transformed)) break;
  }
  return span;
}

// Whether runs of this many bytes start on sector boundaries.
bool RunsAreAligned(const TileSpace& space, Side side, int64_t run) {
  return run % kSectorBytes == 0 && std::ranges::all_of(space.axes, [&](const TileAxis& axis) {
           return axis.stride(side) < run || axis.stride(side) % kSectorBytes == 0;
         });
}

// Time in memory, relative to a copy.
double MemoryFactor(const TileSpace& space, Side side, int64_t tile_run, int64_t lane_run) {
  const auto sectors = [&](int64_t run) {
    const int64_t slack = RunsAreAligned(space, side, run) ? 0 : kSectorBytes - space.element_bytes;
    return std::max(1.0 * kSectorBytes, 1.0 * run + slack) / run;
  };
  const double pages = (1 + 10.0 / tile_run) * (0.5 + 0.5 * sectors(tile_run));
  const double share = side == Side::kOut ? 0.6 : 0.3;
  return std::max(pages, share * sectors(lane_run) + 0.95 - share);
}

int Registers(const TileSpace& space, const Tiling& tiling) {
  int most = 8;
  for (const Stage& stage : tiling.stages) {
    const bool large_prime = !IsSmooth(stage.radix, 13);
    most = std::max(most, large_prime ? stage.radix * 5 / 4 : stage.radix);
  }
  return static_cast<int>(RoundUp(most * space.element_bytes / 4 + 2 * space.element_bytes + 4, 8));
}

double TwiddleCost(int radix) { return 4.0 * (radix - 1) / radix + (radix > 4 ? 2.0 : 0.7); }

}  // namespace

double StageCost(int radix, int element_bytes) {
  return (ButterflyCost(radix) + TwiddleCost(radix)) * element_bytes / 8 + 2 + 25.0 / radix +
         element_bytes;
}

int64_t StageRun(const TileSpace& space, const Tiling& tiling, Side side) {
  if (tiling.stages.empty()) return TileRun(space, tiling, side);
  const bool first = side == Side::kIn || space.method != Method::kDirect;
  return Run(space, tiling, side, first ? tiling.stages.front() : tiling.stages.back());
}

int64_t TileRun(const TileSpace& space, const Tiling& tiling, Side side) {
  return Run(space, tiling, side, {});
}

int RegistersEach(int groups, int threads) {
  // Each of four schedulers has a quarter of the registers, for whole warps.
  const int64_t warps = RoundUp(groups * CeilDiv(threads, kWarp), 4);
  return static_cast<int>(std::min<int64_t>(kRegistersPerUnit / (warps * kWarp) / 8 * 8, 255));
}

std::set<int> ResidentGroups(const TileSpace& space, const Tiling& tiling,
                             const DeviceSpec& device) {
  const int64_t unit_bytes = device.local_bytes < kLargeLocalBytes / 2 ? 3 * device.local_bytes
                                                                       : device.local_bytes + 2048;
  const int64_t tile_bytes = tiling.Elements() * space.element_bytes * 33 / 32 + 1024;
  const int registers = Registers(space, tiling);
  std::set<int> options;
  for (const int spare : {0, 24}) {
    auto groups = static_cast<int>(
        std::clamp<int64_t>(unit_bytes / tile_bytes, 1, std::min(32, 2048 / tiling.threads)));
    while (groups > 0 && RegistersEach(groups, tiling.threads) < registers + spare) --groups;
    if (groups > 0) options.insert(groups);
  }
  return options;
}

double EstimateCost(const TileSpace& space, const Tiling& tiling, const DeviceSpec& device) {
  const int groups = tiling.groups;
  const double bytes = space.element_bytes;
  const int64_t elements = tiling.Elements();
  double count = 1;
  double filled = 1;
  double edge_waste = 1;
  for (size_t i = 0; i < space.axes.size(); ++i) {
    const TileAxis& axis = space.axes[i];
    if (axis.is_batch()) continue;
    count *= static_cast<double>(axis.extent);
    filled *= 1.0 * axis.filled / axis.extent;
    edge_waste *= 1.0 * RoundUp(axis.extent, tiling.chunks[i]) / axis.extent;
  }

  // For one element: slots in main memory, in the first-level cache, and of instruction issue.
  double memory = 0;
  double cache = 0;
  double issue = 0;
  for (const Side side : {Side::kIn, Side::kOut}) {
    const bool sweep = side == Side::kIn ? tiling.sweep_in : tiling.sweep_out;
    const int64_t tile_run = TileRun(space, tiling, side);
    const int64_t lane_run = sweep ? tile_run : StageRun(space, tiling, side);
    memory += filled * bytes * kSlotsPerMemoryByte * MemoryFactor(space, side, tile_run, lane_run);
    cache += filled * bytes * std::max(1.0, 96.0 / lane_run);
    if (!sweep) continue;
    cache += bytes * (space.method == Method::kRader ? 2 + 16 / bytes : 2);
    issue += 8;
  }
  const int repeats = space.method == Method::kDirect ? 1 : 2;
  if (repeats == 2) {
    cache += bytes * (filled < 1 ? 2 : 1);
    issue += bytes * (filled < 1 ? 1.2 : 0.6);
  }
  double busy_warps = 0;
  for (size_t i = 0; i < tiling.stages.size(); ++i) {
    const Stage& stage = tiling.stages[i];
    const bool last = i + 1 == tiling.stages.size();
    const int64_t butterflies = elements / stage.radix;
    const double idle_lanes = 1.0 * RoundUp(butterflies, kWarp) / butterflies;
    const double arithmetic = ButterflyCost(stage.radix) + (last ? 0 : TwiddleCost(stage.radix));
    issue += repeats * idle_lanes * (arithmetic * bytes / 8 + 2 + 25.0 / stage.radix);
    const double conflicts = stage.radix % 8 == 0 ? 1 : 1.15;
    if (!last) cache += repeats * idle_lanes * bytes * (2 * conflicts + 0.35);
    // A larger butterfly hides more latency by itself.
    busy_warps += 1.0 * butterflies / CeilDiv(butterflies, tiling.threads) / kWarp *
                  std::sqrt(stage.radix / 16.0) / tiling.stages.size();
  }
  if (tiling.stages.empty()) busy_warps = 1.0 * tiling.threads / kWarp;
  const double core = Norm(cache, issue, 3) * edge_waste * (1 + 3.5 / (busy_warps * groups));
  // The fewer the groups, the less one group's memory time hides behind another's arithmetic.
  const double overlap = groups == 1 ? 1.9 : groups == 2 ? 2.8 : groups == 3 ? 3.4 : 4;
  return count * (Norm(memory, core, overlap) + 3000.0 / elements + tiling.threads / 512.0);
}

}  // namespace kiln::fft
