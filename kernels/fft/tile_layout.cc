#include "kernels/fft/tile_layout.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace kiln::fft {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();
constexpr int kBankBytes = 128;
// For the smallest elements, of eight bytes.
constexpr int kMostBanks = kBankBytes / 8;
// The pattern of conflicts repeats, so the first work-items stand for all.
constexpr int kSampledLanes = 256;

// The lane orders that one access to the tile may choose from.
using LaneOptions = std::vector<std::vector<int>>;

std::vector<int> Lanes(const TileLayout& layout, const std::vector<int>& axes, Side weights,
                       int held_digit) {
  std::vector<int> lanes;
  for (const int axis : axes) {
    for (const int digit : layout.DigitsOf(axis, weights)) {
      if (digit != held_digit) lanes.push_back(digit);
    }
  }
  return lanes;
}

// Cycles for each one that a conflict-free access would take.
double Conflicts(const std::vector<Digit>& digits, const std::vector<int>& lanes, int banks) {
  absl::InlinedVector<int64_t, 16> counters(lanes.size());
  std::array<uint8_t, kMostBanks> hits{};
  int64_t address = 0;
  int worst = 0;
  int cycles = 0;
  int phases = 0;
  for (int lane = 0; lane < kSampledLanes; ++lane) {
    if ((lane & (banks - 1)) == 0) {
      hits = {};
      cycles += std::exchange(worst, 0);
      ++phases;
    }
    worst = std::max<int>(worst, ++hits[address & (banks - 1)]);
    size_t i = 0;
    for (; i < lanes.size(); ++i) {
      const Digit& digit = digits[lanes[i]];
      address += digit.stride;
      if (++counters[i] < digit.radix) break;
      address -= digit.stride * std::exchange(counters[i], 0);
    }
    if (i == lanes.size()) break;
  }
  return 1.0 * (cycles + worst) / phases;
}

void SetStrides(TileLayout& layout, const TileSpace& space, const std::vector<int>& order,
                const std::vector<int>& pads) {
  int64_t span = 1;
  int64_t line_step = 1;
  for (size_t i = 0; i < order.size(); ++i) {
    Digit& digit = layout.digits[order[i]];
    digit.stride = span + pads[i];
    if (digit.in_weight == 1) line_step = span;
    span = digit.stride * digit.radix;
    if (space.method == Method::kRader && order[i] == layout.steps[0].digit) {
      layout.spare = span;
      span += line_step;
    }
  }
  layout.elements = span;
}

void AddDigitsAndSteps(TileLayout& layout, const TileSpace& space, const Tiling& tiling) {
  std::vector<int64_t> done(space.axes.size(), 1);
  for (const auto [axis, radix] : tiling.stages) {
    layout.steps.push_back({.digit = static_cast<int>(layout.digits.size()), .forward = true});
    layout.digits.push_back({axis, radix, tiling.chunks[axis] / done[axis] / radix, done[axis]});
    done[axis] *= radix;
  }
  for (const int axis : space.in_order) {
    if (!space.axes[axis].transformed && tiling.chunks[axis] > 1) {
      layout.digits.push_back({axis, tiling.chunks[axis]});
    }
  }
  if (space.method == Method::kDirect) return;
  layout.steps.back().backward = true;
  for (int digit = layout.steps.back().digit - 1; digit >= 0; --digit) {
    layout.steps.push_back({.digit = digit, .backward = true});
  }
}

// One entry for each step, then one for each sweep.
std::vector<LaneOptions> AccessesOf(const TileLayout& layout, const TileSpace& space,
                                    const Tiling& tiling) {
  const Side results = space.method == Method::kDirect ? Side::kOut : Side::kIn;
  std::vector<LaneOptions> accesses;
  for (const Step& step : layout.steps) {
    const auto by_input = Lanes(layout, space.in_order, Side::kIn, step.digit);
    const auto by_spectrum = Lanes(layout, space.in_order, Side::kOut, step.digit);
    const auto by_output = Lanes(layout, space.out_order, results, step.digit);
    if (&step == &layout.steps.front() && !tiling.sweep_in) {
      accesses.push_back({by_input});
    } else if (&step == &layout.steps.back() && !tiling.sweep_out) {
      accesses.push_back({by_output});
    } else if (step.forward && step.backward) {
      accesses.push_back({by_spectrum});
    } else {
      accesses.push_back({by_input, by_spectrum});
    }
  }
  // Rader's sweeps scatter whatever the padding is.
  if (space.method == Method::kRader) return accesses;
  if (tiling.sweep_in) accesses.push_back({Lanes(layout, space.in_order, Side::kIn, -1)});
  if (tiling.sweep_out) accesses.push_back({Lanes(layout, space.out_order, results, -1)});
  return accesses;
}

}  // namespace

TileLayout::TileLayout(const TileSpace& space, const Tiling& tiling, int64_t capacity) {
  AddDigitsAndSteps(*this, space, tiling);
  const std::vector<LaneOptions> accesses = AccessesOf(*this, space, tiling);
  const std::vector<int> order = Lanes(*this, space.in_order, Side::kIn, -1);
  const int banks = kBankBytes / space.element_bytes;

  // The steps at the two ends, and the sweeps, only read or only write.
  const auto trips = [&](size_t i) {
    const bool one_way = i >= steps.size() || (i == 0 && !tiling.sweep_in) ||
                         (i + 1 == steps.size() && !tiling.sweep_out);
    return one_way ? 1 : 2;
  };
  const auto unpadded = static_cast<double>(tiling.Elements());
  // The cost above that of a layout without conflicts. It stops counting once that reaches `limit`.
  const auto arrange = [&](const std::vector<int>& pads, double limit) {
    SetStrides(*this, space, order, pads);
    double cost = elements > capacity ? 1e9 : 4.0 * elements / unpadded;
    for (size_t i = 0; i < accesses.size() && cost < limit; ++i) {
      double least = kNoLimit;
      for (const std::vector<int>& lanes : accesses[i]) {
        const double conflicts = Conflicts(digits, lanes, banks);
        if (conflicts < least && i < steps.size()) steps[i].lanes = lanes;
        least = std::min(least, conflicts);
        if (least == 1) break;
      }
      cost += trips(i) * (least - 1);
    }
    return cost;
  };
  std::vector<int> best(order.size());
  double best_cost = arrange(best, kNoLimit);
  // A pad moves all the strides above it, so two neighbouring ones are tried together.
  for (size_t i = 1; i < order.size(); ++i) {
    const size_t upper = std::min(i + 1, order.size() - 1);
    std::vector<int> pads = best;
    for (int both = 0; both < banks * (upper > i ? banks : 1); ++both) {
      pads[upper] = both / banks;
      pads[i] = both % banks;
      const double cost = arrange(pads, best_cost);
      if (cost >= best_cost) continue;
      best_cost = cost;
      best = pads;
    }
  }
  arrange(best, kNoLimit);
}

std::vector<int> TileLayout::DigitsOf(int axis, Side weights) const {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(digits); ++i) {
    if (digits[i].axis == axis) found.push_back(i);
  }
  std::ranges::sort(found, {}, [&](int i) { return digits[i].weight(weights); });
  return found;
}

}  // namespace kiln::fft
