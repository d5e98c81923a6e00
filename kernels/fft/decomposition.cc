#include "kernels/fft/decomposition.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/lines.h"
#include "kernels/fft/numbers.h"
#include "kernels/fft/real_ports.h"
#include "kernels/fft/tiling.h"
#include "kernels/fft/twiddles.h"

namespace kiln::fft {
namespace {

constexpr size_t kTunedDecompositions = 8;
// A way that needs scratch is taken only if it is this much faster than one that needs none.
constexpr double kScratchCost = 1.2;

// Whether a real length goes through a complex transform of half that length.
bool IsPaired(int64_t length) { return length % 2 == 0 && length > 2; }

// The task with an axis for each factor. The first pass moves every digit to its place in the
// output, so that the others work in place.
class FactorSpace {
 public:
  FactorSpace(const Planner& planner, const Task& task, bool real, std::vector<Factor> factors)
      : task_(task),
        real_(real),
        factors_(std::move(factors)),
        extents_(task.extents),
        in_parts_(SameAxes(extents_.size())),
        out_parts_(in_parts_) {
    std::vector<int64_t> done(extents_.size(), 1);
    for (const auto [axis, length] : factors_) {
      const int place = done[axis] == 1 ? axis : static_cast<int>(extents_.size());
      if (place != axis) {
        extents_.emplace_back();
        in_parts_.emplace_back();
        out_parts_.emplace_back();
      }
      places_.push_back(place);
      extents_[place] = length;
      in_parts_[place] = {axis, task.extents[axis] / done[axis] / length};
      out_parts_[place] = {axis, done[axis]};
      done[axis] *= length;
    }
    work_extents_ = extents_;
    std::vector<int64_t> result = task.extents;
    if (real) {
      work_extents_[places_[0]] = factors_[0].length / 2 + 1;
      result[places_[0]] = result[places_[0]] / 2 + 1;
    }
    const bool split = extents_.size() > task.extents.size();
    works_in_sink_ = CanHold(task.sink, planner.type(), result) && !(task.in_place && split) &&
                     !(real && IsSplit(0));
    in_strides_ = RegroupedStrides(task.source.strides, in_parts_);
    out_strides_ = RegroupedStrides(task.sink.strides, out_parts_);
    work_strides_ =
        works_in_sink_ ? out_strides_ : planner.TemporaryStrides(work_extents_, out_strides_);
  }

  // Of the pass over factors [begin, end).
  PassGeometry Geometry(size_t begin, size_t end) const {
    PassGeometry geometry{.extents = begin == 0 ? extents_ : work_extents_,
                          .axes = {places_.begin() + begin, places_.begin() + end},
                          .in_strides = begin == 0 ? in_strides_ : work_strides_,
                          .out_strides = end == factors_.size() ? out_strides_ : work_strides_,
                          .in_work = begin == 0 ? task_.source.work : 0,
                          .out_work = end == factors_.size() ? task_.sink.work
                                      : IsSplit(end - 1)     ? kStepWork
                                                             : 0};
    if (begin == 0 && real_ && IsPaired(factors_[0].length)) {
      geometry.extents[places_[0]] /= 2;
      geometry.in_strides[places_[0]] *= 2;
      geometry.has_epilogue = true;
    }
    return geometry;
  }

  bool works_in_sink() const { return works_in_sink_; }

  std::optional<int64_t> Kept(size_t begin) const {
    if (begin > 0 || !real_ || IsPaired(factors_[0].length)) return std::nullopt;
    return work_extents_[places_[0]];
  }

  void AddPasses(Planner& planner, const std::vector<int>& counts) const {
    std::optional<Temporary> scratch;
    Source work_source;
    Sink work_sink;
    if (counts.size() > 1 && works_in_sink_) {
      work_source = Regrouped(FromMemory(*task_.sink.plain, false), out_parts_);
      work_sink = Regrouped(task_.sink, out_parts_);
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
                .sink = end == factors_.size() ? LastSink() : Twiddled(work_sink, end - 1)};
      if (pass.geometry.has_epilogue) {
        std::vector<int> axes = pass.geometry.axes;
        std::swap(axes.front(), axes.back());
        pass.epilogue = SplitPairs(pass.sink, extents_, axes);
      } else if (const std::optional<int64_t> kept = Kept(begin)) {
        pass.sink = Moved(pass.sink, Prefix(places_[0], *kept));
      }
      AddLines(planner, std::move(pass), Kept(begin));
      begin = end;
    }
  }

 private:
  // Whether more factors of the same axis follow.
  bool IsSplit(size_t factor) const { return in_parts_[places_[factor]].weight > 1; }

  Source FirstSource(Planner& planner) const {
    if (!real_ || !IsPaired(factors_[0].length)) return Regrouped(task_.source, in_parts_);
    if (IsSplit(0)) return Paired(Regrouped(task_.source, in_parts_), places_[0], planner.recipe());
    return Regrouped(Paired(task_.source, places_[0], planner.recipe()), in_parts_);
  }

  Sink LastSink() const {
    Sink sink = Scaled(task_.sink, task_.scale);
    if (real_ && IsSplit(0)) {
      sink = FoldedSpectrum(sink, task_.extents, task_.axes, factors_[0].length);
    }
    return Regrouped(sink, out_parts_);
  }

  // With the twiddles between a factor and the rest of its axis.
  Sink Twiddled(const Sink& sink, size_t factor) const {
    if (!IsSplit(factor)) return sink;
    std::vector<AxisPart> rest;
    for (size_t i = factor + 1; i < factors_.size() && factors_[i].axis == factors_[factor].axis;
         ++i) {
      rest.push_back({places_[i], in_parts_[places_[i]].weight});
    }
    const int place = places_[factor];
    const int64_t order = factors_[factor].length * in_parts_[place].weight;
    return Mapped(
        sink, [=, inverse = task_.inverse](Code& code, const Point& point, const Value& value) {
          Index position;
          for (const auto [axis, weight] : rest) position = position + point.at[axis] * weight;
          return code.Times(value, RootOfProduct(code, order, position, point.at[place], point),
                            inverse);
        });
  }

  const Task& task_;
  bool real_;
  std::vector<Factor> factors_;
  // The axis that each factor has in this space.
  std::vector<int> places_;
  std::vector<int64_t> extents_;
  std::vector<int64_t> work_extents_;
  std::vector<AxisPart> in_parts_;
  std::vector<AxisPart> out_parts_;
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

std::string NameOf(const Decomposition& way) {
  std::string name;
  auto factor = way.factors.begin();
  for (const int count : way.counts) {
    for (int i = 0; i < count; ++i, ++factor) {
      name += fmt::format("{}{}", i > 0 ? "x" : name.empty() ? "" : "|", factor->length);
    }
  }
  return name;
}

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
  std::ranges::transform(ways, names.begin(), NameOf);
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
