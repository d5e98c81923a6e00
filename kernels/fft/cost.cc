#include "kernels/fft/cost.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "kernels/core/types.h"
#include "kernels/fft/butterfly.h"
#include "kernels/fft/resources.h"

namespace kiln::fft {
namespace {

// The time of one side of a pass. All but the first three are for each run, in bytes.
struct MemoryCosts {
  double base;
  // For an item of 16 MiB.
  double large_item;
  // For each part of a sector that a warp's access leaves out.
  double torn;
  double run;
  // If runs are 32 KiB apart, or on pages of their own.
  double apart;
  double far;
  // For each byte of a sector that a run leaves out, and more if runs are apart.
  double overhang;
  double apart_overhang;
};
constexpr MemoryCosts kLoads = {1, 0, 0, 7.76, 5.01, 38.9, 2.28, 0};
constexpr MemoryCosts kStores = {1, 0, 0.484, 5.2, 1.79, 2.01, 5.37, 2.26};
constexpr MemoryCosts kChainedLoads = {0.614, 0.0426, 0, 8.42, 0, 106, 3.12, 0};
constexpr MemoryCosts kChainedStores = {0.614, 0.0426, 1.47, 8.42, 0, 106, 3.12, 0};
// More for a torn sector without a barrier: the warps that share it drift apart.
constexpr double kAdriftTorn = 2.4;
// How many pages of 2 MiB a tile may span, and the cost of spanning twice as many.
constexpr double kCachedPages = 128;
constexpr double kScattered = 1.35;
// Waits are shorter on a device that is nearly idle.
constexpr double kIdleWaits = 0.6;
// The slowdown where at most half of a group's work-items load.
constexpr double kFewLoaders = 1.1;

// How fully the terms hide behind each other: 1 adds them, and infinity takes the largest.
constexpr double kChipOverlap = 1.18;
constexpr double kMemoryOverlap = 3.88;

// Loads under way, over the KiB of first-level cache, and what makes them take more lines.
constexpr double kInFlight = 9.79;
constexpr double kTileOverhangLines = 0.836;
constexpr double kLaneOverhangLines = 0.155;
constexpr double kWorkLines = 0.0417;

// Local memory, for one element.
constexpr double kExchange = 0.0471;
constexpr double kSweepExchange = 0.126;
constexpr double kRaderExchange = 0.0307;
constexpr double kMixingExchange = 0.132;

// Instructions, for one element.
constexpr double kArithmetic = 0.00464;
constexpr double kTwiddleInstructions = 5.85;
constexpr double kSweepIndexing = 0.0253;
constexpr double kFusedWork = 0.00385;
constexpr double kEpilogue = 0.107;
constexpr double kCachedInstructions = 5360;

// The slowdown from too few registers, and those that a source's fused steps would like.
constexpr double kShortage = 0.404;
constexpr double kWorkRegisters = 3.11;

// A work-group's waits, each as the KiB that it could have copied meanwhile.
constexpr double kMemoryWait = 7.37;
constexpr double kChainWait = 8.25;
constexpr double kRoundWait = 1.21;
constexpr double kSweepWait = 0.347;
constexpr double kInstructionWait = 0.0042;

// The parts of the memory's and the core's time for which a work-group is held up.
constexpr double kMemoryStall = 0.305;
constexpr double kCoreStall = 0.429;

// Slowdowns that show where memory is the limit: for each doubling of the bytes that a work-item
// loads from runs that straddle cache lines, for a sweep's idle work-items, and for its torn
// sectors.
constexpr double kLongStraddle = 0.0141;
constexpr double kIdleSweepers = 0.0212;
constexpr double kTornSweep = 0.0175;
// Past this first radix, too few warps are left to hide the waits of Rader's sweeps.
constexpr int kLargestRaderRadix = 24;
constexpr double kLargeRaderRadix = 0.12;

double Norm(double a, double b, double power) {
  return std::pow(std::pow(a, power) + std::pow(b, power), 1 / power);
}

// Bytes of partly used blocks at the ends of a run, on average.
double Overhang(const Runs& runs, int64_t block) {
  return static_cast<double>(block - std::min(runs.alignment, block));
}

class MemoryModel {
 public:
  MemoryModel(const TileSpace& space, const Tiling& tiling) : space_(space), tiling_(tiling) {
    demand_.item_bytes = space.element_bytes;
    for (const TileAxis& axis : space.axes) {
      if (axis.is_batch()) continue;
      demand_.item_bytes *= static_cast<double>(axis.extent);
      demand_.in_share *= 1.0 * axis.in_filled / axis.extent;
      demand_.out_share *= 1.0 * axis.out_filled / axis.extent;
    }
    const Runs runs = TileRuns(space, tiling, Side::kIn);
    const Runs lanes = LaneRuns(space, tiling, Side::kIn);
    demand_.time =
        (Memory(Side::kIn, runs, lanes) + Memory(Side::kOut, TileRuns(space, tiling, Side::kOut),
                                                 LaneRuns(space, tiling, Side::kOut))) /
        2;
    demand_.straddles = lanes.alignment < kLineBytes;
    demand_.lines =
        Share(Side::kIn) * (1 + kTileOverhangLines * Overhang(runs, kLineBytes) / runs.length +
                            kLaneOverhangLines * Overhang(lanes, kLineBytes) * Pieces(lanes) +
                            kWorkLines * space.in_work);
  }

  const MemoryDemand& demand() const { return demand_; }

 private:
  double Share(Side side) const {
    const double bytes = side == Side::kIn ? demand_.in_share * space_.in_bytes
                                           : demand_.out_share * space_.out_bytes;
    return bytes / space_.element_bytes;
  }

  // How many pieces a warp's access falls into, for each byte.
  double Pieces(const Runs& runs) const {
    const int64_t warp = int64_t{kWarp} * space_.element_bytes;
    if (warp % runs.length == 0 || runs.length % warp == 0) {
      return 1.0 / std::min(runs.length, warp);
    }
    return 1.0 / runs.length + 1.0 / warp;
  }

  // Short runs cost rows of main memory, distant ones address translations, and partly written
  // sectors a read as well.
  double Memory(Side side, const Runs& runs, const Runs& lanes) const {
    const double count = 1.0 * tiling_.Elements() * space_.element_bytes / runs.length;
    const double apart = std::min(runs.pitch / 0x1p15, 1.0);
    const double far = std::min(runs.pitch / 0x1p21, 1.0) * std::min(count / 256, 1.0);
    const double overhang = Overhang(runs, kSectorBytes);
    const double torn = Overhang(lanes, kSectorBytes) * Pieces(lanes);
    const MemoryCosts& costs = side == Side::kIn ? (space_.chained ? kChainedLoads : kLoads)
                                                 : (space_.chained ? kChainedStores : kStores);
    const double each_run = costs.run + costs.apart * apart + costs.far * far +
                            (costs.overhang + costs.apart_overhang * apart) * overhang;
    // Once a tile spans more pages than address translation caches, its neighbours no longer make
    // up for runs of one sector.
    const double scattered =
        std::clamp(count * std::min(runs.pitch / 0x1p21, 1.0) / kCachedPages - 1, 0.0, 1.0) *
        std::max(2.0 * kSectorBytes / runs.length - 1, 0.0);
    const bool adrift = side == Side::kOut && !space_.chained && !UsesTile(space_, tiling_);
    return Share(side) *
           (costs.base + kScattered * scattered + costs.large_item * demand_.item_bytes / 0x1p24 +
            (costs.torn + (adrift ? kAdriftTorn : 0)) * torn + each_run / runs.length);
  }

  const TileSpace& space_;
  const Tiling& tiling_;
  MemoryDemand demand_;
};

// Each term is a time relative to that of copying the tile.
class Model {
 public:
  Model(const TileSpace& space, const Tiling& tiling, const MemoryDemand& demand)
      : space_(space), tiling_(tiling), demand_(demand), elements_(tiling.Elements()) {
    for (size_t i = 0; i < space.axes.size(); ++i) {
      edge_waste_ *= 1.0 * RoundUp(space.axes[i].extent, tiling.chunks[i]) / space.axes[i].extent;
    }
    for (size_t i = 0; i < tiling.stages.size(); ++i) Count(i);
    if (space.scarce_items == 0) return;
    const double tiles = space.scarce_items * demand.item_bytes / space.element_bytes / elements_;
    const double each = std::ceil(tiles / space.compute_units);
    groups_ = std::min(groups_, each);
    idleness_ = kIdleWaits * each * space.compute_units / tiles;
    launch_ = kLaunchCost / space.scarce_items;
  }

  double Cost() const {
    const double memory = demand_.time;
    const double core = Norm(Exchange(), Issue(), 3) * (1 + kShortage * RegisterShortage());
    const double rest =
        Norm(Norm(InFlight(), core, kChipOverlap), Latency(memory, core), kChipOverlap);
    const bool few_load = !tiling_.sweep_in && !tiling_.stages.empty() &&
                          space_.scarce_items == 0 &&
                          2 * elements_ <= tiling_.stages[0].radix * tiling_.threads;
    return launch_ + demand_.item_bytes * Norm(memory, rest * idleness_, kMemoryOverlap) *
                         (few_load ? kFewLoaders : 1) * (1 + Raggedness());
  }

 private:
  double Raggedness() const {
    if (space_.chained || space_.scarce_items > 0 || space_.axes.empty()) return 0;
    double sum = 0;
    if (demand_.straddles && space_.in_work == 0) {
      const double bytes = 1.0 * elements_ * space_.element_bytes / tiling_.threads;
      sum += kLongStraddle * std::max(std::log2(bytes / (2 * kSectorBytes)), 0.0);
    }
    if (space_.method == Method::kRader && tiling_.stages[0].radix > kLargestRaderRadix)
      sum += kLargeRaderRadix;
    for (const Side side : {Side::kIn, Side::kOut}) {
      if (!tiling_.sweeps(side) || (side == Side::kOut && space_.has_epilogue)) continue;
      absl::InlinedVector<int64_t, 8> extents;
      int64_t count = 1;
      for (const int index : space_.order(side)) {
        // Rader's method also sweeps element 0.
        const bool longer = space_.method == Method::kRader && space_.axes[index].transformed;
        count *= extents.emplace_back(tiling_.chunks[index] + longer);
      }
      const Sweep sweep = SweepOf(extents, tiling_.threads);
      const int64_t busy = count / extents[sweep.held] * sweep.width;
      sum += kIdleSweepers * (1.0 * RoundUp(busy, tiling_.threads) / busy - 1);
      int64_t run = sweep.width * space_.element_bytes;
      for (size_t i = 0; i < sweep.held; ++i) run *= extents[i];
      if (run % kSectorBytes != 0) sum += kTornSweep;
    }
    return sum;
  }

  void Count(size_t index) {
    const auto [axis, radix] = tiling_.stages[index];
    const int64_t butterflies = elements_ / radix;
    const int64_t rounds = CeilDiv(butterflies, tiling_.threads);
    const double repeats = space_.method == Method::kDirect ? 1 : 2;
    const double share = repeats * RoundUp(butterflies, kWarp) / butterflies;
    const auto later = std::span(tiling_.stages).subspan(index + 1);
    const double twiddles = std::ranges::count(later, axis, &Stage::axis) > 0 ? 1 - 1.0 / radix : 0;
    const double butterfly = ButterflyCost(radix);
    const double instructions = repeats * radix * (butterfly + 6 * twiddles + 3);
    arithmetic_ += share * (butterfly + kTwiddleInstructions * twiddles);
    // Few radices but multiples of 8 can be padded free of bank conflicts.
    if (!later.empty()) exchanges_ += share * (radix % 8 == 0 ? 1 : 2);
    serial_instructions_ += rounds * instructions;
    code_instructions_ += (rounds * radix <= kMaxUnrolled ? rounds : 1) * instructions;
    rounds_ += repeats * rounds;
  }

  // Each load under way holds a whole line of the first-level cache, which gets what local memory
  // leaves over.
  double InFlight() const {
    constexpr std::array<int64_t, 8> kLocalKibibytes = {16, 32, 64, 100, 132, 164, 196, 228};
    const int64_t local =
        *std::lower_bound(kLocalKibibytes.begin(), kLocalKibibytes.end() - 1,
                          CeilDiv(tiling_.groups * LocalBytes(space_, tiling_), 1024));
    return kInFlight * demand_.lines / static_cast<double>(256 - local);
  }

  double Exchange() const {
    return kExchange * exchanges_ + kSweepExchange * sweeps_ +
           (space_.method == Method::kRader ? kRaderExchange : 0) +
           (space_.mixes ? kMixingExchange : 0);
  }

  double Issue() const {
    const double work = space_.in_work * demand_.in_share + space_.out_work * demand_.out_share;
    const double indexing =
        (kSweepIndexing * sweeps_ + kFusedWork * work) * 8 / space_.element_bytes;
    // Long code misses the instruction cache.
    const double misses = std::pow(code_instructions_ / kCachedInstructions, 2);
    return indexing +
           (kArithmetic * arithmetic_ + (space_.has_epilogue || space_.mixes ? kEpilogue : 0)) *
               (1 + misses);
  }

  double RegisterShortage() const {
    const double have = RegistersEach(tiling_.groups, tiling_.threads);
    return std::max(RegistersNeeded(space_, tiling_) + 10 + kWorkRegisters * space_.in_work - have,
                    0.0) /
           have;
  }

  // The life of a work-group, shared among those that run side by side.
  double Latency(double memory, double core) const {
    const int64_t each = CeilDiv(elements_, tiling_.threads);
    int64_t trips = CeilDiv(each, kMaxSweptAtOnce);
    if (!tiling_.sweep_in && !tiling_.stages.empty()) {
      const int radix = tiling_.stages[0].radix;
      trips = RoundUp(each, radix) <= kMaxUnrolled ? 1 : CeilDiv(each, radix);
    }
    const double waits = kMemoryWait * trips + (space_.chained ? kChainWait : 0) +
                         kRoundWait * rounds_ + kSweepWait * each * sweeps_ +
                         kInstructionWait * serial_instructions_ * space_.element_bytes / 8;
    const double kibibytes = elements_ * space_.element_bytes / 1024.0;
    return (waits * edge_waste_ / kibibytes + kMemoryStall * memory + kCoreStall * core) / groups_;
  }

  const TileSpace& space_;
  const Tiling& tiling_;
  const MemoryDemand& demand_;
  int64_t elements_;
  int sweeps_ = tiling_.sweep_in + tiling_.sweep_out;
  double edge_waste_ = 1;
  // These matter where tiles are too few to fill the device.
  double groups_ = tiling_.groups;
  double idleness_ = 1;
  double launch_ = 0;
  // For one element.
  double arithmetic_ = 0;
  double exchanges_ = 0;
  // For one work-item.
  double serial_instructions_ = 0;
  double code_instructions_ = 0;
  double rounds_ = 0;
};

}  // namespace

MemoryDemand MemoryDemandOf(const TileSpace& space, const Tiling& tiling) {
  return MemoryModel(space, tiling).demand();
}

double EstimateCost(const TileSpace& space, const Tiling& tiling, const MemoryDemand& demand) {
  return Model(space, tiling, demand).Cost();
}

double StageCost(int radix, int element_bytes) {
  const double twiddles = 4.0 * (radix - 1) / radix + (radix > 4 ? 2.0 : 0.7);
  return (ButterflyCost(radix) + twiddles) * element_bytes / 8 + 2 + 25.0 / radix + element_bytes;
}

}  // namespace kiln::fft
