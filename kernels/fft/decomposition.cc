#include "kernels/fft/decomposition.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/lines.h"
#include "kernels/fft/numbers.h"
#include "kernels/fft/real_ports.h"
#include "kernels/fft/tiling.h"

namespace kiln::fft {
namespace {

constexpr size_t kTunedDecompositions = 8;
// A way that needs scratch is taken only if it is this much faster than one that needs none.
constexpr double kScratchCost = 1.2;

// The task with an axis for each factor. The first pass moves every digit to its place in the
// output, so that the others work in place.
class FactorSpace {
 public:
  FactorSpace(const Planner& planner, const Task& task, bool real, std::vector<Factor> factors)
      : task_(task), real_(real), axes_(task.extents, std::move(factors)) {
    work_extents_ = axes_.extents;
    std::vector<int64_t> result = task.extents;
    if (real) {
      work_extents_[axes_.places[0]] = axes_.factors[0].length / 2 + 1;
      result[axes_.places[0]] = result[axes_.places[0]] / 2 + 1;
    }
    const bool split = axes_.extents.size() > task.extents.size();
    // A chain's scratch is small, and its rows are aligned.
    const bool folds_in_sink = task.axes.size() == 1 && !planner.Chains(result, 2);
    works_in_sink_ = CanHold(task.sink, planner.type(), result) && !(task.in_place && split) &&
                     (!IsFolded() || folds_in_sink);
    in_strides_ = RegroupedStrides(task.source.strides, axes_.in_parts);
    out_strides_ = RegroupedStrides(task.sink.strides, axes_.out_parts);
    work_strides_ =
        works_in_sink_ ? out_strides_ : planner.TemporaryStrides(work_extents_, out_strides_);
  }

  // Of the pass over factors [begin, end).
  PassGeometry Geometry(size_t begin, size_t end) const {
    PassGeometry geometry{.extents = begin == 0 ? axes_.extents : work_extents_,
                          .axes = {axes_.places.begin() + begin, axes_.places.begin() + end},
                          .in_strides = begin == 0 ? in_strides_ : work_strides_,
                          .out_strides = end == axes_.factors.size() ? out_strides_ : work_strides_,
                          .in_work = begin == 0 ? task_.source.work : 0,
                          .out_work = end == axes_.factors.size() ? task_.sink.work
                                      : axes_.IsSplit(end - 1)    ? kStepWork
                                                                  : 0};
    if (begin == 0) geometry.in_bytes = task_.source.bytes;
    if (end == axes_.factors.size()) geometry.out_bytes = task_.sink.bytes;
    if (Kept(begin)) geometry.out_bytes = geometry.in_bytes;
    if (begin == 0 && real_ && IsPaired(axes_.factors[0].length)) {
      geometry.extents[axes_.places[0]] /= 2;
      geometry.in_strides[axes_.places[0]] *= 2;
      geometry.in_bytes *= 2;
      geometry.has_epilogue = true;
    }
    return geometry;
  }

  bool works_in_sink() const { return works_in_sink_; }

  std::optional<int64_t> Kept(size_t begin) const {
    if (begin > 0 || !real_ || IsPaired(axes_.factors[0].length)) return std::nullopt;
    return work_extents_[axes_.places[0]];
  }

  void AddPasses(Planner& planner, const std::vector<int>& counts) const {
    std::optional<Temporary> scratch;
    Source work_source;
    Sink work_sink;
    if (works_in_sink_ && IsFolded()) {
      std::vector<int64_t> extents = task_.extents;
      extents[axes_.places[0]] /= axes_.factors[0].length;
      scratch = planner.Allocate(planner.type(), extents, task_.sink.strides);
      std::tie(work_source, work_sink) = FoldedWork(*task_.sink.plain, scratch->operand, axes_);
    } else if (counts.size() > 1 && works_in_sink_) {
      work_source = Regrouped(FromMemory(*task_.sink.plain, false), axes_.out_parts);
      work_sink = Regrouped(task_.sink, axes_.out_parts);
    } else if (counts.size() > 1) {
      scratch = planner.Allocate(planner.type(), work_extents_, out_strides_);
      work_source = scratch->source();
      work_sink = scratch->sink();
    }
    size_t begin = 0;
    for (const int count : counts) {
      const size_t end = begin + count;
      Pass pass{.geometry = Geometry(begin, end),
                .inverse = task_.inverse,
                .source = begin == 0 ? FirstSource(planner) : work_source,
                .sink = end == axes_.factors.size() ? LastSink() : Twiddled(work_sink, end - 1)};
      if (pass.geometry.has_epilogue) {
        std::vector<int> axes = pass.geometry.axes;
        std::swap(axes.front(), axes.back());
        pass.epilogue = SplitPairs(pass.sink, axes_.extents, axes);
      } else if (const std::optional<int64_t> kept = Kept(begin)) {
        pass.sink = Moved(pass.sink, Prefix(axes_.places[0], *kept));
        pass.sink.bytes /= 2;
      }
      AddLines(planner, std::move(pass), Kept(begin));
      begin = end;
    }
  }

 private:
  // Whether the last pass stores half of its bins as their mirror images.
  bool IsFolded() const { return real_ && axes_.IsSplit(0); }

  Source FirstSource(Planner& planner) const {
    if (!real_ || !IsPaired(axes_.factors[0].length))
      return Regrouped(task_.source, axes_.in_parts);
    if (axes_.IsSplit(0))
      return Paired(Regrouped(task_.source, axes_.in_parts), axes_.places[0], planner.recipe());
    return Regrouped(Paired(task_.source, axes_.places[0], planner.recipe()), axes_.in_parts);
  }

  Sink LastSink() const {
    Sink sink = Scaled(task_.sink, task_.scale);
    if (IsFolded()) {
      sink = FoldedSpectrum(sink, task_.extents, task_.axes, axes_.factors[0].length);
    }
    return Regrouped(sink, axes_.out_parts);
  }

  // With the twiddles between a factor and the rest of its axis.
  Sink Twiddled(const Sink& sink, size_t factor) const {
    return axes_.IsSplit(factor) ? Mapped(sink, axes_.Twiddles(factor, task_.inverse)) : sink;
  }

  const Task& task_;
  bool real_;
  FactoredAxes axes_;
  std::vector<int64_t> work_extents_;
  std::vector<int64_t> in_strides_;
  std::vector<int64_t> out_strides_;
  std::vector<int64_t> work_strides_;
  bool works_in_sink_ = false;
};

// Finds the cheapest passes from each point: an axis, and the part of it that is done.
class Search {
 public:
  Search(Planner& planner, const Task& task, bool real, bool chained)
      : planner_(planner),
        task_(task),
        real_(real),
        chained_(chained),
        order_(task.axes),
        capacity_(TileCapacity(planner.device(), planner.type())) {
    std::ranges::stable_sort(order_, {}, [&](int axis) {
      return real && axis == task.axes.back() ? 0 : task.source.strides[axis];
    });
  }

  // The cheapest first.
  std::vector<Decomposition> From(size_t first, int64_t done) {
    std::vector<Decomposition> ways;
    std::vector<Factor> taken;
    const double limit = real_ && first == 0 && done == 1 ? 2.0 * capacity_ : 1.0 * capacity_;
    double points = 1;
    for (size_t next = first; next < order_.size(); ++next) {
      const int64_t before = next == first ? done : 1;
      const int64_t rest = task_.extents[order_[next]] / before;
      taken.push_back({order_[next], rest});
      if (points * rest <= limit || (taken.size() == 1 && before == 1)) {
        Try(first, done, taken, next + 1, 1, ways);
      }
      points *= static_cast<double>(rest);
      if (points > limit) break;
    }
    // A split costs at least two passes.
    const int64_t size = ItemSize(task_.extents) / (real_ ? 2 : 1);
    if (ways.empty() || std::ranges::min(ways, {}, &Decomposition::cost).cost >
                            (first == 0 && done == 1 ? 1.4 : 1.8) * planner_.CopyCost(size)) {
      TrySplits(first, done, limit, ways);
    }
    std::ranges::stable_sort(ways, {}, &Decomposition::cost);
    return ways;
  }

 private:
  // Tries the passes that end in a factor and come nearest to an equal share of the work.
  void TrySplits(size_t first, int64_t done, double limit, std::vector<Decomposition>& ways) {
    double total = 1.0 / done;
    for (size_t i = first; i < order_.size(); ++i)
      total *= static_cast<double>(task_.extents[order_[i]]);
    const double passes =
        std::max(2.0, std::ceil(std::log(total) / std::log(capacity_ / 4.0) - 0.1));
    struct Split {
      double distance;
      size_t next;
      int64_t factor;
    };
    std::vector<Split> splits;
    double points = 1;
    for (size_t next = first; next < order_.size() && points < limit; ++next) {
      const int64_t rest = task_.extents[order_[next]] / (next == first ? done : 1);
      for (const int64_t factor : Divisors(rest)) {
        if (factor == 1 || factor == rest || points * factor > limit) continue;
        if (next > first &&
            !IsSmooth(factor, LargestRadixPrime(planner_.device(), planner_.type()))) {
          continue;
        }
        splits.push_back({std::log(points * factor), next, factor});
      }
      points *= static_cast<double>(rest);
    }
    const bool outermost = first == 0 && done == 1;
    // A first pass that holds whole rows needs no columns beside them, so it can take more.
    const double rows_bonus = outermost && order_.size() > 1 ? std::log(4.0) : 0;
    std::vector<double> targets = {std::log(total) / passes + rows_bonus};
    if (outermost && targets[0] > std::log(capacity_ / 24.0)) {
      targets.push_back(std::log(total) / (passes + 1) + rows_bonus);
    }
    size_t count = outermost ? 12 : 3;
    for (const double target : targets) {
      std::ranges::stable_sort(splits, {},
                               [&](const Split& s) { return std::abs(s.distance - target); });
      count = std::min(count, splits.size());
      for (size_t i = 0; i < count; ++i) {
        std::vector<Factor> taken;
        for (size_t j = first; j < splits[i].next; ++j) {
          taken.push_back({order_[j], task_.extents[order_[j]] / (j == first ? done : 1)});
        }
        taken.push_back({order_[splits[i].next], splits[i].factor});
        Try(first, done, taken, splits[i].next, splits[i].factor * (taken.size() == 1 ? done : 1),
            ways);
      }
      splits.erase(splits.begin(), splits.begin() + count);
      count /= 3;
    }
  }

  // Adds the way that starts with one pass over `taken`, and goes on at (`next`, `next_done`).
  void Try(size_t first, int64_t done, const std::vector<Factor>& taken, size_t next,
           int64_t next_done, std::vector<Decomposition>& ways) {
    std::vector<Factor> factors;
    for (size_t i = 0; i < first; ++i) factors.push_back({order_[i], task_.extents[order_[i]]});
    if (done > 1) factors.push_back({order_[first], done});
    const size_t begin = factors.size();
    factors.insert(factors.end(), taken.begin(), taken.end());
    for (size_t i = next; i < order_.size(); ++i) {
      factors.push_back({order_[i], task_.extents[order_[i]] / (i == next ? next_done : 1)});
    }
    const FactorSpace space(planner_, task_, real_, std::move(factors));
    PassGeometry geometry = space.Geometry(begin, begin + taken.size());
    geometry.chained = chained_ && (begin > 0 || next < order_.size());
    Decomposition way{
        taken, {static_cast<int>(taken.size())}, LinesCost(planner_, geometry, space.Kept(begin))};
    if (way.cost < kImpossible && next < order_.size()) {
      const Decomposition& rest = Best(next, next_done);
      way.factors.insert(way.factors.end(), rest.factors.begin(), rest.factors.end());
      way.counts.insert(way.counts.end(), rest.counts.begin(), rest.counts.end());
      way.cost += rest.cost;
    }
    if (way.cost < kImpossible) ways.push_back(std::move(way));
  }

  const Decomposition& Best(size_t first, int64_t done) {
    if (!best_.contains({first, done})) {
      const std::vector<Decomposition> ways = From(first, done);
      best_[{first, done}] = ways.empty() ? Decomposition() : ways.front();
    }
    return best_[{first, done}];
  }

  Planner& planner_;
  const Task& task_;
  bool real_;
  bool chained_;
  // The task's axes: the real one, then by rising stride.
  std::vector<int> order_;
  int64_t capacity_;
  std::map<std::pair<size_t, int64_t>, Decomposition> best_;
};

}  // namespace

Decomposition Decompose(Planner& planner, const Task& task, bool real) {
  const std::vector<int64_t> extents = real ? HalfExtents(task) : task.extents;
  const bool chained = planner.Chains(extents, 2);
  std::vector<Decomposition> ways = Search(planner, task, real, chained).From(0, 1);
  if (ways.empty()) return {};
  if (const size_t passes = ways[0].counts.size();
      chained && passes > 2 && !planner.Chains(extents, passes)) {
    ways = Search(planner, task, real, false).From(0, 1);
  }
  for (Decomposition& way : ways) {
    if (way.counts.size() > 1 && !FactorSpace(planner, task, real, way.factors).works_in_sink()) {
      way.cost *= kScratchCost;
    }
  }
  std::ranges::stable_sort(ways, {}, &Decomposition::cost);
  while (ways.size() > kTunedDecompositions || ways.back().cost > 1.5 * ways.front().cost) {
    ways.pop_back();
  }
  std::vector<std::string> names(ways.size());
  std::ranges::transform(ways, names.begin(), &Decomposition::Name);
  const PassGeometry whole{.extents = task.extents,
                           .axes = task.axes,
                           .in_strides = task.source.strides,
                           .out_strides = task.sink.strides,
                           .has_epilogue = real};
  const std::string key = "fft passes " + TileSpace(whole, planner.type(), planner.recipe()).Key();
  return ways[planner.recipe().Choose(key, std::move(names))];
}

void AddDecomposed(Planner& planner, const Task& task, bool real, const Decomposition& way) {
  FactorSpace(planner, task, real, way.factors).AddPasses(planner, way.counts);
}

}  // namespace kiln::fft
