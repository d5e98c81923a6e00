#include "kernels/fft/tiling.h"

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/cost.h"
#include "kernels/fft/numbers.h"
#include "kernels/fft/resources.h"

namespace kiln::fft {
namespace {

// Groups of one warp start too slowly.
constexpr int kLeastGroup = 2 * kWarp;

using Radices = absl::InlinedVector<int, 8>;
using SweepChoices = absl::InlinedVector<bool, 2>;

Type TypeOf(const TileSpace& space) { return space.element_bytes == 16 ? Type::kC128 : Type::kC64; }

int LargestRadix(const DeviceSpec& device, Type type) {
  if (device.family == Family::kCpu) return 8;
  if (device.family == Family::kGpu) return 16;
  return IsDouble(type) ? 32 : 40;
}

// The cheapest ways to write n as a product of falling radices.
std::vector<Radices> Factorizations(int64_t n, const DeviceSpec& device, Type type, size_t keep) {
  const int largest_prime = LargestRadixPrime(device, type);
  if (!IsSmooth(n, largest_prime)) return {};
  std::vector<int> usable;
  for (int radix = std::max(largest_prime, LargestRadix(device, type)); radix > 1; --radix) {
    if (n % radix != 0) continue;
    if (radix <= LargestRadix(device, type) || !IsSmooth(radix, radix - 1)) {
      usable.push_back(radix);
    }
  }
  std::vector<std::pair<double, Radices>> found;
  size_t most_stages = std::numeric_limits<int>::max();
  Radices radices;
  const std::function<void(int64_t, size_t, double)> extend = [&](int64_t rest, size_t first,
                                                                  double cost) {
    if (rest == 1) {
      // Large radices take registers, and so resident warps.
      found.emplace_back(cost + radices[0] * SizeOf(type) / 32.0, radices);
      most_stages = std::min(most_stages, radices.size() + 1);
    }
    for (size_t i = first; i < usable.size() && radices.size() < most_stages; ++i) {
      if (rest % usable[i] != 0) continue;
      radices.push_back(usable[i]);
      extend(rest / usable[i], i, cost + StageCost(usable[i], static_cast<int>(SizeOf(type))));
      radices.pop_back();
    }
  };
  extend(n, 0, 0);
  std::ranges::sort(found);
  std::vector<Radices> best;
  for (size_t i = 0; i < std::min(keep, found.size()); ++i) best.push_back(found[i].second);
  return best;
}

// The outermost axis takes the first and the last stage, which leaves whole rows to the work-items.
std::vector<std::vector<Stage>> StageLists(const TileSpace& space, const DeviceSpec& device,
                                           bool wide) {
  std::vector<int> axes = space.in_order;
  std::erase_if(axes, [&](int axis) { return !space.axes[axis].transformed; });
  const size_t keep = (axes.size() == 1 ? 5 : 2) * (wide ? 2 : 1);
  std::vector<std::vector<Stage>> lists(1);
  for (const int axis : axes) {
    std::vector<std::vector<Stage>> longer;
    const int64_t extent = space.axes[axis].extent;
    const auto choices = space.whole_lines ? std::vector<Radices>{{static_cast<int>(extent)}}
                                           : Factorizations(extent, device, TypeOf(space), keep);
    for (const std::vector<Stage>& list : lists) {
      for (const Radices& radices : choices) {
        if (longer.size() == 2 * keep) break;
        std::vector<Stage>& stages = longer.emplace_back(list);
        for (const int radix : radices) stages.push_back({axis, radix});
        if (axis != axes.back()) continue;
        const auto first = stages.begin() + std::ssize(list);
        std::rotate(stages.begin(), first, first + 1);
      }
    }
    lists = std::move(longer);
  }
  return lists;
}

int64_t Product(const std::vector<int64_t>& values) {
  return std::accumulate(values.begin(), values.end(), int64_t{1}, std::multiplies<>());
}

// Enough neighbouring lines for runs of `run_bytes`, then more until the tile has `least` elements.
std::vector<int64_t> Chunks(const TileSpace& space, int64_t run_bytes, int64_t least) {
  std::vector<int64_t> chunks;
  for (const TileAxis& axis : space.axes) chunks.push_back(axis.transformed ? axis.extent : 1);
  for (const Side side : {Side::kIn, Side::kOut}) {
    int64_t span = 0;
    for (const int index : space.order(side)) {
      const TileAxis& axis = space.axes[index];
      if (span >= run_bytes || axis.stride(side) > span + 2 * space.element_bytes) break;
      const int64_t wanted = std::min(axis.extent, CeilDiv(run_bytes, axis.stride(side)));
      chunks[index] = std::max(chunks[index], wanted);
      span = axis.stride(side) * std::min(chunks[index], axis.filled(side));
    }
  }
  for (const int index : space.in_order) {
    const TileAxis& axis = space.axes[index];
    if (axis.transformed) continue;
    int64_t& chunk = chunks[index];
    chunk = std::min(axis.extent, chunk * std::max<int64_t>(least / Product(chunks), 1));
    // Equal pieces of a short axis matter more than aligned ones.
    if (axis.extent < 6 * chunk) chunk = CeilDiv(axis.extent, CeilDiv(axis.extent, chunk));
  }
  return chunks;
}

absl::InlinedVector<int, 6> GroupSizes(const Tiling& tiling, const DeviceSpec& device) {
  const int64_t elements = tiling.Elements();
  const int limit = std::min(device.max_work_group, device.family == Family::kCpu ? 64 : 1024);
  const bool copies = tiling.stages.empty();
  absl::InlinedVector<int, 6> sizes;
  for (const int radix :
       {copies ? 8 : tiling.stages.front().radix, copies ? 8 : tiling.stages.back().radix}) {
    const int64_t butterflies = CeilDiv(elements, radix);
    const int64_t fewest = CeilDiv(butterflies, limit);
    for (const int64_t rounds : {fewest, fewest + 1, 2 * fewest + 2}) {
      sizes.push_back(std::min<int>(
          limit, RoundUp(std::max<int64_t>(CeilDiv(butterflies, rounds), kLeastGroup), kWarp)));
    }
  }
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

// Whether to sweep on one side: one or both answers.
SweepChoices SweepOptions(const TileSpace& space, const Tiling& tiling, Side side) {
  if (space.method == Method::kRader || (side == Side::kOut && space.has_epilogue)) return {true};
  if (tiling.stages.empty()) {
    const bool transposes = !space.axes.empty() && space.in_order[0] != space.out_order[0];
    return {side == Side::kOut || (transposes && !space.has_epilogue)};
  }
  const int64_t run = LaneRuns(space, tiling, side).length;
  if (run >= 256 || run * 2 > TileRuns(space, tiling, side).length) return {false};
  return {false, true};
}

// Visits each tile with each list of stages and choice of sweeps. The visitor sets the rest.
void ForEachCut(const TileSpace& space, const DeviceSpec& device, bool wide,
                absl::FunctionRef<void(Tiling&, const MemoryDemand&)> visit) {
  const int64_t capacity = TileCapacity(device, TypeOf(space));
  double points = 1;
  int64_t line = 1;
  for (const TileAxis& axis : space.axes) {
    if (!axis.transformed) continue;
    points *= static_cast<double>(axis.extent);
    line = axis.extent;
  }
  if (points > capacity) return;
  std::set<std::vector<int64_t>> tiles;
  for (const int64_t run_bytes : {1, 32, 64, 128, 256, 512}) {
    for (const int64_t least_bytes : {1 << 13, 1 << 14, 1 << 15, 1 << 16}) {
      if (least_bytes > 1 << 15 && !wide) continue;
      std::vector<int64_t> chunks =
          Chunks(space, run_bytes, std::min(capacity / 2, least_bytes / space.element_bytes));
      // Rader's method keeps element 0 of each line beside the others.
      const int64_t spare = space.method == Method::kRader ? Product(chunks) / line : 0;
      if (Product(chunks) + spare <= capacity) tiles.insert(std::move(chunks));
    }
  }
  Tiling tiling;
  for (std::vector<Stage>& stages : StageLists(space, device, wide)) {
    tiling.stages = std::move(stages);
    for (const std::vector<int64_t>& chunks : tiles) {
      tiling.chunks = chunks;
      tiling.sweep_in = tiling.sweep_out = false;
      const SweepChoices sweeps_out = SweepOptions(space, tiling, Side::kOut);
      for (const bool sweep_in : SweepOptions(space, tiling, Side::kIn)) {
        for (const bool sweep_out : sweeps_out) {
          tiling.sweep_in = sweep_in;
          tiling.sweep_out = sweep_out;
          visit(tiling, MemoryDemandOf(space, tiling));
        }
      }
    }
  }
}

// Items that lie between the elements of an axis can only be so many.
int64_t LikelyBatch(const PassGeometry& geometry) {
  int64_t batch = kAnyBatch;
  for (const std::vector<int64_t>* strides : {&geometry.in_strides, &geometry.out_strides}) {
    for (size_t axis = 1; axis < strides->size(); ++axis) {
      const int64_t room = (*strides)[axis] / (*strides)[0];
      if (geometry.extents[axis] > 1 && room > 1) batch = std::min(batch, room);
    }
  }
  return batch;
}

}  // namespace

int64_t ScarceItems(double item_bytes, int64_t batch, const DeviceSpec& device) {
  constexpr double kLargeItemBytes = 64 << 10;
  const double full = 2 * kLargeItemBytes * device.compute_units;
  return item_bytes >= kLargeItemBytes && item_bytes * static_cast<double>(batch) < full ? batch
                                                                                         : 0;
}

TileSpace::TileSpace(const PassGeometry& geometry, Type type, const RecipeBuilder& recipe)
    : method(geometry.method),
      has_epilogue(geometry.has_epilogue),
      mixes(geometry.mixes),
      whole_lines(geometry.whole_lines),
      element_bytes(static_cast<int>(SizeOf(type))),
      in_work(geometry.in_work),
      out_work(geometry.out_work),
      in_bytes(geometry.in_bytes == 0 ? element_bytes : std::min(geometry.in_bytes, element_bytes)),
      out_bytes(geometry.out_bytes == 0 ? element_bytes
                                        : std::min(geometry.out_bytes, element_bytes)),
      chained(geometry.chained),
      scarce_items(ScarceItems(1.0 * ItemSize(geometry.extents) * element_bytes,
                               geometry.extents[0] == 1 ? 1 : recipe.job().batch, recipe.device())),
      compute_units(recipe.device().compute_units) {
  std::vector<int> sorted(geometry.extents.size());
  std::iota(sorted.rbegin(), sorted.rend(), 0);
  std::ranges::stable_sort(sorted, {}, [&](int axis) { return geometry.in_strides[axis]; });
  for (const int index : sorted) {
    TileAxis axis{.members = {index},
                  .extent = geometry.extents[index],
                  .in_stride = geometry.in_strides[index],
                  .out_stride = geometry.out_strides[index],
                  .transformed = std::ranges::count(geometry.axes, index) > 0};
    if (axis.extent == 1) continue;
    if (index == 0) axis.extent = LikelyBatch(geometry);
    const bool first = axis.transformed && index == geometry.axes[0];
    axis.in_filled = first ? geometry.in_filled.value_or(axis.extent) : axis.extent;
    axis.out_filled = first ? geometry.out_filled.value_or(axis.extent) : axis.extent;
    const auto continues = [&](const TileAxis& inner) {
      const auto follows = [&](Side side) {
        return 1.0 * inner.stride(side) * inner.extent == 1.0 * axis.stride(side);
      };
      return !inner.transformed && !axis.transformed && !inner.is_batch() && !axis.is_batch() &&
             follows(Side::kIn) && follows(Side::kOut);
    };
    if (axes.empty() || !continues(axes.back())) {
      axes.push_back(std::move(axis));
    } else {
      axes.back().members.push_back(index);
      axes.back().in_filled = axes.back().out_filled = axes.back().extent *= axis.extent;
    }
  }
  in_order.resize(axes.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  out_order = in_order;
  std::ranges::stable_sort(out_order, {}, [&](int axis) { return axes[axis].out_stride; });
}

std::string TileSpace::Key() const {
  constexpr std::array kMethods = {"direct", "convolution", "rader"};
  std::string key = fmt::format("{} {}{}", NameOf(TypeOf(*this)),
                                kMethods.at(static_cast<int>(method)), has_epilogue ? "+" : "");
  for (const TileAxis& axis : axes) {
    key += fmt::format(" {}{}:{}:{}",
                       axis.transformed                             ? "t"
                       : axis.is_batch() && axis.extent < kAnyBatch ? "b"
                                                                    : "",
                       axis.extent == kAnyBatch ? "batch" : std::to_string(axis.extent),
                       axis.in_stride, axis.out_stride);
    if (axis.in_filled != axis.extent || axis.out_filled != axis.extent) {
      key += fmt::format(":{}:{}", axis.in_filled, axis.out_filled);
    }
  }
  if (in_work + out_work > 0) key += fmt::format(" w{}:{}", in_work, out_work);
  if (in_bytes + out_bytes < 2 * element_bytes) key += fmt::format(" n{}:{}", in_bytes, out_bytes);
  if (scarce_items > 0) key += fmt::format(" x{}", scarce_items);
  if (mixes) key += " mixes";
  if (whole_lines) key += " whole";
  if (chained) key += " chained";
  return key;
}

int64_t Tiling::Elements() const { return Product(chunks); }

std::string Tiling::Name() const {
  std::vector<int> radices(stages.size());
  std::ranges::transform(stages, radices.begin(), &Stage::radix);
  return fmt::format("{}/{}{}{}/t{}g{}", fmt::join(chunks, "x"), sweep_in ? "in." : "",
                     fmt::join(radices, "."), sweep_out ? ".out" : "", threads, groups);
}

std::vector<int64_t> TileCounts(const TileSpace& space, const Tiling& tiling) {
  std::vector<int64_t> counts;
  for (size_t i = 0; i < space.axes.size(); ++i) {
    const TileAxis& axis = space.axes[i];
    counts.push_back(CeilDiv(axis.is_batch() ? kAnyBatch : axis.extent, tiling.chunks[i]));
  }
  return counts;
}

Grid GridOf(const TileSpace& space, const Tiling& tiling) {
  Grid grid{.group_size = tiling.threads, .work_per_item = 0};
  const std::vector<int64_t> counts = TileCounts(space, tiling);
  for (size_t i = 0; i < counts.size(); ++i) {
    if (space.axes[i].is_batch()) {
      grid.work_per_item = 1;
      grid.work_per_unit = tiling.chunks[i];
    } else {
      grid.groups_per_unit *= counts[i];
    }
  }
  return grid;
}

int LargestRadixPrime(const DeviceSpec& device, Type type) {
  if (device.family != Family::kHopper) return 13;
  return IsDouble(type) ? 31 : 61;
}

int64_t TileCapacity(const DeviceSpec& device, Type type) {
  return std::min(device.local_bytes, int64_t{256} * 1024) / SizeOf(type);
}

std::vector<int64_t> FastLengths(int64_t least, size_t count, const DeviceSpec& device, Type type) {
  least = std::max<int64_t>(least, 2);
  const int64_t most = std::min(least + least / 4 + 4, TileCapacity(device, type));
  std::vector<std::pair<double, int64_t>> ranked;
  for (const int64_t length : SmoothNumbers(least, most, 13)) {
    double cost = 0;
    const std::vector<Radices> best = Factorizations(length, device, type, 1);
    for (const int radix : best[0]) cost += StageCost(radix, static_cast<int>(SizeOf(type)));
    ranked.emplace_back(cost * length, length);
  }
  std::ranges::sort(ranked);
  std::vector<int64_t> lengths;
  for (size_t i = 0; i < std::min(count, ranked.size()); ++i) lengths.push_back(ranked[i].second);
  return lengths;
}

std::vector<Tiling> RankTilings(const TileSpace& space, const DeviceSpec& device, size_t count) {
  std::vector<Tiling> best;
  const auto wins = [&](double cost) { return best.size() < count || cost < best.back().cost; };
  ForEachCut(space, device, count > 1, [&](Tiling& tiling, const MemoryDemand& demand) {
    if (!wins(demand.LeastCost())) return;
    struct Occupancy {
      double cost = std::numeric_limits<double>::infinity();
      int threads = 0;
      int groups = 0;
    };
    std::array<Occupancy, 2> two;
    for (const int threads : GroupSizes(tiling, device)) {
      tiling.threads = threads;
      tiling.groups = 0;
      for (const int groups : ResidentGroups(space, tiling, device)) {
        if (std::exchange(tiling.groups, groups) == groups) continue;
        const Occupancy next{EstimateCost(space, tiling, demand), threads, groups};
        if (next.cost < two[1].cost) two[1] = next;
        if (two[1].cost < two[0].cost) std::swap(two[0], two[1]);
      }
    }
    for (const auto [cost, threads, groups] : two) {
      if (groups == 0 || !wins(cost)) return;
      tiling.cost = cost;
      tiling.threads = threads;
      tiling.groups = groups;
      if (best.size() == count) best.pop_back();
      best.insert(std::ranges::upper_bound(best, cost, {}, &Tiling::cost), tiling);
    }
  });
  return best;
}

std::vector<std::vector<Tiling>> TilingsByOccupancy(const TileSpace& space,
                                                    const DeviceSpec& device,
                                                    std::span<const int> threads, int most_groups) {
  std::vector<std::vector<Tiling>> table(threads.size(), std::vector<Tiling>(most_groups));
  ForEachCut(space, device, false, [&](Tiling& tiling, const MemoryDemand& demand) {
    for (size_t i = 0; i < threads.size(); ++i) {
      tiling.threads = threads[i];
      const int most = std::min(ResidentGroups(space, tiling, device).back(), most_groups);
      for (tiling.groups = 1; tiling.groups <= most; ++tiling.groups) {
        Tiling& best = table[i][tiling.groups - 1];
        if (demand.LeastCost() >= best.cost) continue;
        tiling.cost = EstimateCost(space, tiling, demand);
        if (tiling.cost < best.cost) best = tiling;
      }
    }
  });
  return table;
}

}  // namespace kiln::fft
