#include "kernels/fft/filtering.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/numbers.h"
#include "kernels/fft/real_ports.h"
#include "kernels/fft/tiling.h"
#include "kernels/fft/transforms.h"
#include "kernels/fft/twiddles.h"

namespace kiln::fft {
namespace {

// Blocks grow no further once they overlap so little.
constexpr double kSlightOverlap = 1.2;
// Shorter rows of a block would waste much of their memory's sectors.
constexpr int64_t kLeastBlockRow = 32;

// How one axis of the signal reaches the circular convolution.
struct Cut {
  enum class Kind : uint8_t {
    kCircular,
    // Long enough that what wraps round falls on the part that is not kept.
    kPadded,
    // Padded, and with a real signal's second half as the imaginary part of its first.
    kFolded,
    // Overlap-save: blocks that overlap by the filter's length, on a new last axis.
    kBlocks,
    // Blocks of a real signal, of which two make a complex one.
    kPairedBlocks,
  };

  int64_t Hop() const { return length - taps + 1; }
  int64_t Blocks() const { return CeilDiv(kept.size(), Hop()); }
  // The elements that are transformed for each that is kept.
  double Waste() const { return 1.0 * length / (kind < Kind::kBlocks ? kept.size() : Hop()); }

  int axis = 0;
  int64_t taps = 0;
  // Of a circular problem: in the full convolution of the signal's periodic extension.
  Range kept;
  Kind kind = Kind::kCircular;
  int64_t length = 0;
};
using Cuts = std::vector<Cut>;

std::string NameOf(const Cuts& cuts) {
  std::vector<std::string> names;
  for (const Cut& cut : cuts) {
    constexpr std::array kKinds = {"", "padded", "folded", "blocks", "pairs"};
    names.push_back(fmt::format("{}{}", kKinds.at(static_cast<int>(cut.kind)), cut.length));
  }
  return fmt::format("{}", fmt::join(names, "x"));
}

// The signal that a circular convolution sees: `before` elements from its end, then itself, and
// then `after` elements from its start.
PointMap Periodic(int axis, int64_t n, int64_t before, int64_t after) {
  return [=](Code& code, const Point& point) {
    const Index i = point.at[axis] - before;
    return point.With(axis, before > 0 ? code.Select(i, 0, i + n, i) : code.Select(i, n, i, i - n))
        .WhereBelow(i, n + after);
  };
}

// Modulo x^half - i, a real polynomial of twice that degree keeps all its coefficients. Weights
// turn that product into a circular convolution of `half` complex elements.
Source Folded(const Source& real, int axis, int64_t half) {
  return Derive(Spanning(real, 2), [=](Code& code, const Point& point) {
    const Index& j = point.at[axis];
    const Value low = real.load(code, point);
    const Value high = real.load(code, point.With(axis, j + half));
    const Value both = code.Joined(low, high);
    return code.Times(both, Root(code, 4 * half, j), true);
  });
}

Sink Folded(const Sink& real, int axis, int64_t half) {
  return DeriveSink(Spanning(real, 2), [=](Code& code, const Point& point, const Value& value) {
    const Index& j = point.at[axis];
    const Value both = code.Let("y", code.Times(value, Root(code, 4 * half, j)));
    real.store(code, point, both);
    real.store(code, point.With(axis, j + half), fmt::format("({}).yx", both));
  });
}

class Cutter {
 public:
  Cutter(Planner& planner, Filtering problem) : planner_(planner), problem_(std::move(problem)) {
    Filter& filter = problem_.filter;
    if (problem_.correlate) filter.source = Mapped(filter.source, Conjugation());
    // A conjugate spectrum is that of the reversed filter.
    if (filter.is_spectrum) problem_.correlate = false;
    problem_.real = problem_.real && !problem_.task.axes.empty();
  }

  // Every axis in one piece. `extend` pads the axes of a circular problem whose lengths are slow.
  Cuts Whole(bool extend) const {
    const Task& task = problem_.task;
    Cuts cuts;
    for (const int axis : task.axes) {
      const int64_t n = task.extents[axis];
      const int64_t taps = problem_.filter.is_spectrum ? n : problem_.filter.extents[axis];
      Cut cut{axis, taps, circular() ? Range{taps - 1, n + taps - 1} : problem_.kept[cuts.size()]};
      cut.length = n;
      if (!circular() || (extend && !IsDirect(n))) {
        cut.kind = Cut::Kind::kPadded;
        cut.length = std::max({cut.kept.end, n + taps - 1 - cut.kept.begin, n, taps});
      }
      cuts.push_back(cut);
    }
    const auto slowest = std::ranges::max_element(cuts, {}, [&](const Cut& cut) {
      return cut.kind == Cut::Kind::kPadded ? task.source.strides[cut.axis] : -1;
    });
    for (Cut& cut : cuts) {
      if (cut.kind != Cut::Kind::kPadded) continue;
      if (problem_.real && &cut == &*slowest) cut.kind = Cut::Kind::kFolded;
      const int64_t parts = cut.kind == Cut::Kind::kFolded ? 2 : 1;
      cut.length = parts * FastLength(CeilDiv(cut.length, parts));
    }
    return cuts;
  }

  // The least wasteful blocks of at most `points` elements, if any fit and they are several.
  std::optional<Cuts> InBlocks(const Cuts& whole, int64_t points) const {
    const std::vector<int64_t>& strides = problem_.task.source.strides;
    const auto with_length = [&](size_t i, int64_t length) {
      Cut cut = whole[i];
      cut.kind = length < cut.length ? Cut::Kind::kBlocks : std::min(cut.kind, Cut::Kind::kPadded);
      cut.length = std::min(length, cut.length);
      return cut;
    };
    Cuts cuts;
    double room = static_cast<double>(points);
    for (size_t i = 0; i < whole.size(); ++i) {
      const bool fastest = strides[whole[i].axis] == std::ranges::min(strides);
      const int64_t least = std::max(whole[i].taps * 4 / 3 + 1, fastest ? kLeastBlockRow : 1);
      cuts.push_back(with_length(i, static_cast<int64_t>(std::bit_ceil<uint64_t>(least))));
      room /= static_cast<double>(cuts[i].length);
    }
    while (room >= 2) {
      const auto gain = [&](const Cut& cut) {
        if (cut.kind != Cut::Kind::kBlocks) return 0.0;
        return cut.Waste() / with_length(&cut - cuts.data(), 2 * cut.length).Waste();
      };
      Cut& best = *std::ranges::max_element(cuts, {}, gain);
      if (gain(best) == 0) break;
      const Cut longer = with_length(&best - cuts.data(), 2 * best.length);
      room *= 1.0 * best.length / longer.length;
      best = longer;
    }
    Cut& evenest = *std::ranges::min_element(cuts, {}, [](const Cut& cut) {
      return cut.kind == Cut::Kind::kBlocks ? 1.0 * RoundUp(cut.Blocks(), 2) / cut.Blocks() : 3;
    });
    if (room < 1 || evenest.kind != Cut::Kind::kBlocks) return std::nullopt;
    if (problem_.real) evenest.kind = Cut::Kind::kPairedBlocks;
    return cuts;
  }

  absl::Status CheckSize(const Cuts& whole, std::string_view field) const {
    std::vector<int64_t> extents = problem_.task.extents;
    for (const Cut& cut : whole) extents[cut.axis] = cut.length;
    const Type type = problem_.real ? RealOf(planner_.type()) : planner_.type();
    return CheckFits({extents.begin() + 1, extents.end()}, type, field, planner_.device());
  }

  // For one item, with its share of the filter's transforms.
  double Cost(const Cuts& cuts, double bound) const {
    const Task task = TaskOf(cuts);
    const Filter filter = FilterOf(cuts, problem_.filter);
    double share =
        filter.extents[0] == 1 ? 1.0 / std::max<int64_t>(planner_.recipe().job().batch, 1) : 1;
    for (int axis = 1; axis < std::ssize(task.extents); ++axis) {
      if (std::ranges::count(task.axes, axis) > 0) continue;
      share *= 1.0 * filter.extents[axis] / task.extents[axis];
    }
    const double transforms = !problem_.filter.is_spectrum ? 1 : (IsCircular(cuts) ? 0 : 3);
    return CircularCost(planner_, task, filter, IsReal(cuts), bound) * (1 + share * transforms / 2);
  }

  void Add(const Cuts& cuts) const {
    Filter filter = problem_.filter;
    std::optional<Temporary> taps;
    if (filter.is_spectrum && !IsCircular(cuts)) {
      Task back{.extents = filter.extents,
                .axes = problem_.task.axes,
                .inverse = true,
                .source = filter.source};
      for (const Cut& cut : cuts) {
        back.extents[cut.axis] = cut.taps;
        back.scale /= static_cast<double>(cut.taps);
      }
      taps = planner_.Allocate(problem_.real ? RealOf(planner_.type()) : planner_.type(),
                               back.extents, problem_.task.source.strides);
      back.sink = taps->sink();
      (problem_.real ? AddComplexToReal : AddComplex)(planner_, back);
      filter = {taps->source(), back.extents};
    }
    AddCircular(planner_, TaskOf(cuts), FilterOf(cuts, filter), IsReal(cuts));
  }

  std::string Key(const Cuts& whole) const {
    std::string key =
        fmt::format("fft cuts {} {} x{}", kiln::NameOf(planner_.type()),
                    fmt::join(problem_.task.extents, "x"), planner_.recipe().job().batch);
    for (const Cut& cut : whole)
      key += fmt::format(" {}:{}:{}", cut.axis, cut.taps, cut.kept.size());
    return key;
  }

  bool circular() const { return problem_.kept.empty(); }

 private:
  static bool IsCircular(const Cuts& cuts) {
    return std::ranges::all_of(cuts,
                               [](const Cut& cut) { return cut.kind == Cut::Kind::kCircular; });
  }

  // Every other way makes complex elements of the real ones.
  bool IsReal(const Cuts& cuts) const { return problem_.real && IsCircular(cuts); }

  bool IsDirect(int64_t length) const {
    return IsSmooth(length, LargestRadixPrime(planner_.device(), planner_.type()));
  }

  int64_t FastLength(int64_t least) const {
    const std::vector<int64_t> fast = FastLengths(least, 1, planner_.device(), planner_.type());
    if (!fast.empty()) return fast.front();
    const int64_t step = least > 4096 ? 256 : 2;
    return step * SmoothNumbers(CeilDiv(least, step), 2 * CeilDiv(least, step), 7).front();
  }

  Task TaskOf(const Cuts& cuts) const {
    Task task = problem_.task;
    for (const Cut& cut : cuts) {
      const int axis = cut.axis;
      const int64_t overlap = cut.taps - 1;
      if (cut.kind == Cut::Kind::kCircular) continue;
      if (circular()) {
        const int64_t before = problem_.correlate ? 0 : overlap;
        task.source =
            Moved(task.source, Periodic(axis, task.extents[axis], before, overlap - before));
      }
      task.extents[axis] = cut.length;
      if (cut.kind < Cut::Kind::kBlocks) {
        task.sink = Moved(task.sink, Window(axis, cut.kept));
        if (cut.kind != Cut::Kind::kFolded) continue;
        task.extents[axis] /= 2;
        task.source = Folded(task.source, axis, task.extents[axis]);
        task.sink = Folded(task.sink, axis, task.extents[axis]);
        continue;
      }
      const int blocks = static_cast<int>(task.extents.size());
      std::vector<AxisPart> parts = SameAxes(blocks);
      parts.push_back({axis, cut.Hop()});
      const Range signal{overlap - cut.kept.begin, kMaxElements};
      task.source = Regrouped(Moved(task.source, Window(axis, signal)), parts);
      task.sink = Moved(Regrouped(task.sink, parts), Window(axis, {overlap, cut.length}));
      const bool paired = cut.kind == Cut::Kind::kPairedBlocks;
      task.extents.push_back(RoundUp(cut.Blocks(), paired ? 2 : 1));
      if (paired) task = InPairs(std::move(task), blocks, planner_.recipe());
    }
    return task;
  }

  Filter FilterOf(const Cuts& cuts, Filter filter) const {
    for (const Cut& cut : cuts) {
      const int axis = cut.axis;
      if (problem_.correlate && cut.kind == Cut::Kind::kCircular) {
        filter.source = Moved(filter.source, [=](Code& code, const Point& point) {
          return point.With(axis, code.Mirror(point.at[axis], cut.length));
        });
      } else if (problem_.correlate) {
        filter.source = Moved(filter.source, Reversal(axis, cut.taps));
      }
      if (cut.kind == Cut::Kind::kFolded)
        filter.source = Folded(filter.source, axis, cut.length / 2);
      if (cut.kind < Cut::Kind::kBlocks) continue;
      std::vector<AxisPart> parts = SameAxes(filter.extents.size());
      parts.push_back({axis, cut.length});
      filter.source = Regrouped(filter.source, parts);
      filter.extents.push_back(1);
    }
    return filter;
  }

  Planner& planner_;
  Filtering problem_;
};

}  // namespace

absl::Status AddFiltering(Planner& planner, Filtering problem, std::string_view field) {
  const bool has_taps = !problem.filter.is_spectrum && !problem.task.axes.empty();
  const Cutter cutter(planner, std::move(problem));
  const Cuts whole = cutter.Whole(false);
  KILN_RETURN_IF_ERROR(cutter.CheckSize(whole, field));
  // Those that are quick to judge come first, and bound the search for the others.
  std::vector<Cuts> ways;
  const auto offer = [&](const Cuts& cuts) {
    const auto same = [&](const Cuts& other) { return NameOf(other) == NameOf(cuts); };
    if (std::ranges::none_of(ways, same)) ways.push_back(cuts);
  };
  const Cuts extended = cutter.Whole(true);
  const auto largest = static_cast<int64_t>(
      std::bit_floor<uint64_t>(TileCapacity(planner.device(), planner.type())));
  for (int64_t points = std::min<int64_t>(256, largest); has_taps && points <= largest;
       points *= 2) {
    const std::optional<Cuts> blocks = cutter.InBlocks(extended, points);
    if (!blocks) continue;
    offer(*blocks);
    double waste = 1;
    for (const Cut& cut : *blocks) waste *= cut.kind >= Cut::Kind::kBlocks ? cut.Waste() : 1;
    if (waste < kSlightOverlap) break;
  }
  if (cutter.CheckSize(extended, field).ok()) offer(extended);
  offer(whole);

  std::vector<std::pair<double, const Cuts*>> ranked;
  double bound = kImpossible;
  for (const Cuts& cuts : ways) {
    const double cost = ways.size() == 1 ? 0 : cutter.Cost(cuts, bound);
    bound = std::min(bound, cost);
    ranked.emplace_back(cost, &cuts);
  }
  std::ranges::sort(ranked);
  while (ranked.back().first > 1.5 * bound) ranked.pop_back();
  std::vector<std::string> names;
  names.reserve(ranked.size());
  for (const auto& [cost, cuts] : ranked) names.push_back(NameOf(*cuts));
  cutter.Add(*ranked[planner.recipe().Choose(cutter.Key(whole), std::move(names))].second);
  return absl::OkStatus();
}

}  // namespace kiln::fft
