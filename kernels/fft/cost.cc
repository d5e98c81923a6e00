#include "kernels/fft/cost.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/core/types.h"
#include "kernels/fft/butterfly.h"
#include "kernels/fft/resources.h"

namespace kiln::fft {
namespace {

#ifndef P
#define P(name, value) value
#endif

double Norm(double a, double b, double power) {
  return std::pow(std::pow(a, power) + std::pow(b, power), 1 / power);
}

// Bytes of partly used blocks at the ends of a run, on average.
double Overhang(const Runs& runs, int64_t block) {
  return static_cast<double>(block - std::min(runs.alignment, block));
}

// Each term is a time relative to that of copying the tile.
class Model {
 public:
  Model(const TileSpace& space, const Tiling& tiling)
      : space_(space), tiling_(tiling), elements_(tiling.Elements()) {
    for (size_t i = 0; i < space.axes.size(); ++i) {
      const TileAxis& axis = space.axes[i];
      edge_waste_ *= 1.0 * RoundUp(axis.extent, tiling.chunks[i]) / axis.extent;
      if (axis.is_batch()) continue;
      item_bytes_ *= static_cast<double>(axis.extent);
      in_share_ *= 1.0 * axis.in_filled / axis.extent;
      out_share_ *= 1.0 * axis.out_filled / axis.extent;
    }
    for (size_t i = 0; i < tiling.stages.size(); ++i) Count(i);
    if (space.scarce_items == 0) return;
    const double tiles = space.scarce_items * item_bytes_ / space.element_bytes / elements_;
    const double each = std::ceil(tiles / space.compute_units);
    groups_ = std::min(groups_, each);
    idleness_ = each * space.compute_units / tiles;
    launch_ = kLaunchCost / space.scarce_items;
  }

  double Cost() const {
    const double memory = (Memory(Side::kIn) + Memory(Side::kOut)) / 2;
    const double core = Norm(Exchange(), Issue(), 3) * (1 + P(itight, 0.404) * RegisterShortage());
    const double power = P(pw, 1.18);
    const double rest = Norm(Norm(InFlight(), core, power), Latency(memory, core), power);
    return launch_ + item_bytes_ * Norm(memory, rest * idleness_, P(pm, 3.88));
  }

 private:
  void Count(size_t index) {
    const auto [axis, radix] = tiling_.stages[index];
    const int64_t butterflies = elements_ / radix;
    const int64_t rounds = CeilDiv(butterflies, tiling_.threads);
    const double repeats = space_.method == Method::kDirect ? 1 : 2;
    const double share = repeats * RoundUp(butterflies, kWarp) / butterflies;
    const auto later = std::span(tiling_.stages).subspan(index + 1);
    const double twiddles = std::ranges::count(later, axis, &Stage::axis) > 0 ? 1 - 1.0 / radix : 0;
    const double instructions = repeats * radix * (ButterflyCost(radix) + 6 * twiddles + 3);
    arithmetic_ += share * (ButterflyCost(radix) + P(itw, 5.85) * twiddles);
    // Few radices but multiples of 8 can be padded free of bank conflicts.
    if (!later.empty()) exchanges_ += share * (radix % 8 == 0 ? 1 : 2);
    serial_instructions_ += rounds * instructions;
    code_instructions_ += (rounds * radix <= kMaxUnrolled ? rounds : 1) * instructions;
    rounds_ += repeats * rounds;
  }

  // Narrow types move half the bytes.
  double Share(Side side) const {
    const auto narrow = [&](Side either) {
      return !space_.axes.empty() &&
             space_.axes[space_.order(either)[0]].stride(either) < space_.element_bytes;
    };
    const bool halved = !space_.has_epilogue && (narrow(Side::kIn) || narrow(Side::kOut));
    return (side == Side::kIn ? in_share_ : out_share_) * (halved ? P(half, 0.498) : 1);
  }

  // How many pieces a warp's access falls into, for each byte.
  double Pieces(const Runs& runs) const {
    const int64_t warp = int64_t{kWarp} * space_.element_bytes;
    if (warp % runs.length == 0 || runs.length % warp == 0)
      return 1.0 / std::min(runs.length, warp);
    return 1.0 / runs.length + 1.0 / warp;
  }

  // Short runs cost rows of main memory, distant ones address translations, and partly written
  // sectors a read as well.
  double Memory(Side side) const {
    const Runs runs = TileRuns(space_, tiling_, side);
    const double count = 1.0 * elements_ * space_.element_bytes / runs.length;
    const double apart = std::min(runs.pitch / 0x1p15, 1.0);
    const double far = std::min(runs.pitch / 0x1p21, 1.0) * std::min(count / 256, 1.0);
    const double overhang = Overhang(runs, kSectorBytes);
    const Runs lanes = LaneRuns(space_, tiling_, side);
    const double torn = Overhang(lanes, kSectorBytes) * Pieces(lanes);
    if (space_.chained) {
      return Share(side) *
             (P(hbig, 0.0426) * item_bytes_ / 0x1p24 + P(h0, 0.614) +
              (P(htr, 8.42) + P(hfar, 106.0) * far + P(hsec, 3.12) * overhang) / runs.length +
              (side == Side::kOut ? P(htorn, 1.47) * torn : 0));
    }
    if (side == Side::kIn) {
      return Share(side) * (1 + (P(tri, 7.76) + P(midi, 5.01) * apart + P(fari, 38.9) * far +
                                 P(tseci, 0.876) * overhang) /
                                    runs.length);
    }
    return Share(side) * (1 + P(seco, 0.484) * torn +
                          (P(tro, 5.2) + P(mido, 1.79) * apart + P(faro, 2.01) * far +
                           (P(tseco, 1.74) + P(xo, 2.26) * apart) * overhang) /
                              runs.length);
  }

  // Each load under way holds a whole line of the first-level cache, which gets what local memory
  // leaves over.
  double InFlight() const {
    constexpr std::array<int64_t, 8> kLocalKibibytes = {16, 32, 64, 100, 132, 164, 196, 228};
    const int64_t local =
        *std::lower_bound(kLocalKibibytes.begin(), kLocalKibibytes.end() - 1,
                          CeilDiv(tiling_.groups * LocalBytes(space_, tiling_), 1024));
    const Runs runs = TileRuns(space_, tiling_, Side::kIn);
    const Runs lanes = LaneRuns(space_, tiling_, Side::kIn);
    const double lines = 1 + P(flyl, 0.836) * Overhang(runs, kLineBytes) / runs.length +
                         P(flys, 0.155) * Overhang(lanes, kLineBytes) * Pieces(lanes) +
                         P(flyw, 0.0417) * space_.in_work;
    return P(fly, 9.79) * Share(Side::kIn) * lines / static_cast<double>(256 - local);
  }

  double Exchange() const {
    return P(cex, 0.0471) * exchanges_ + P(csw, 0.126) * sweeps_ +
           (space_.method == Method::kRader ? P(crad, 0.0307) : 0);
  }

  double Issue() const {
    const double work = space_.in_work * in_share_ + space_.out_work * out_share_;
    const double indexing =
        (P(isw, 0.0253) * sweeps_ + P(iwork, 0.00385) * work) * 8 / space_.element_bytes;
    // Long code misses the instruction cache.
    const double misses = std::pow(code_instructions_ / P(ibig, 5360.0), 2);
    return indexing + (P(iar, 0.00464) * arithmetic_ + (space_.has_epilogue ? P(iepi, 0.107) : 0)) *
                          (1 + misses);
  }

  double RegisterShortage() const {
    const double have = RegistersEach(tiling_.groups, tiling_.threads);
    return std::max(RegistersNeeded(space_, tiling_) + 10 + P(twork, 3.11) * space_.in_work - have,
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
    const double waits = P(ltrip, 7.37) * trips + (space_.chained ? P(lchain, 8.25) : 0) +
                         P(lstep, 1.21) * rounds_ + P(lsw, 0.347) * each * sweeps_ +
                         P(lser, 0.0042) * serial_instructions_ * space_.element_bytes / 8;
    const double kibibytes = elements_ * space_.element_bytes / 1024.0;
    return (waits * edge_waste_ / kibibytes + P(lmem, 0.305) * memory + P(lcore, 0.429) * core) /
           groups_;
  }

  const TileSpace& space_;
  const Tiling& tiling_;
  int64_t elements_;
  int sweeps_ = tiling_.sweep_in + tiling_.sweep_out;
  double item_bytes_ = space_.element_bytes;
  double edge_waste_ = 1;
  // These matter where tiles are too few to fill the device.
  double groups_ = tiling_.groups;
  double idleness_ = 1;
  double launch_ = 0;
  // The parts of the tile that come from memory and go there.
  double in_share_ = 1;
  double out_share_ = 1;
  // For one element.
  double arithmetic_ = 0;
  double exchanges_ = 0;
  // For one work-item.
  double serial_instructions_ = 0;
  double code_instructions_ = 0;
  double rounds_ = 0;
};

}  // namespace

double EstimateCost(const TileSpace& space, const Tiling& tiling) {
  return Model(space, tiling).Cost();
}

double StageCost(int radix, int element_bytes) {
  const double twiddles = 4.0 * (radix - 1) / radix + (radix > 4 ? 2.0 : 0.7);
  return (ButterflyCost(radix) + twiddles) * element_bytes / 8 + 2 + 25.0 / radix + element_bytes;
}

}  // namespace kiln::fft
