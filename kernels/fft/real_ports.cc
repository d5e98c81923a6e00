#include "kernels/fft/real_ports.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/twiddles.h"

namespace kiln::fft {
namespace {

constexpr int64_t kShortRow = 32;

// The operand as complex numbers, if its pairs are whole and aligned.
std::optional<Operand> AsComplex(const Placement& port, int axis, const RecipeBuilder& recipe) {
  if (!port.plain || IsComplex(port.plain->type) || port.plain->type == Type::kBF16 ||
      port.plain->listed || !recipe.IsAligned(*port.plain, 2 * SizeOf(port.plain->type))) {
    return std::nullopt;
  }
  Operand pairs = *port.plain;
  for (int i = 0; i < pairs.layout.rank(); ++i) {
    Axis& each = pairs.layout.axes[i];
    if (i + 1 == axis && each.stride != 1) return std::nullopt;
    int64_t& halved = i + 1 == axis ? each.extent : each.stride;
    if (halved % 2 != 0) return std::nullopt;
    halved /= 2;
  }
  pairs.type = ComplexOf(pairs.type);
  pairs.layout.offset /= 2;
  pairs.distance /= 2;
  return pairs;
}

// The point with the index on each of the other axes negated.
Point MirrorOthers(Code& code, Point point, const std::vector<int64_t>& extents,
                   const std::vector<int>& axes) {
  for (size_t i = 0; i + 1 < axes.size(); ++i) {
    point.at[axes[i]] = code.Mirror(point.at[axes[i]], extents[axes[i]]);
  }
  return point;
}

// Bins 0 and n / 2 of a real signal are their own mirror images. This drops what breaks that.
Source Symmetric(const Source& bins, const std::vector<int64_t>& extents,
                 const std::vector<int>& axes) {
  const int axis = axes.back();
  const int64_t n = extents[axis];
  return Derive(bins, [=](Code& code, const Point& point) {
    Value value = code.Let("x", bins.load(code, point));
    const Index& k = point.at[axis];
    std::vector<Point> edges = {point.WhereBelow(k, 1)};
    if (n % 2 == 0) edges.push_back(point.WhereAtLeast(k, n / 2));
    for (const Point& edge : edges) {
      if (edge.never) continue;
      const Value mean =
          axes.size() == 1
              ? fmt::format("(real2)(({}).x, 0)", value)
              : fmt::format(
                    "{} * ({} + {})", code.Real(0.5), value,
                    code.Conjugate(bins.load(code, MirrorOthers(code, edge, extents, axes))));
      value = code.Let("x", edge.conditions.empty()
                                ? mean
                                : fmt::format("{} ? {} : {}", edge.Condition(), mean, value));
    }
    return value;
  });
}

// a + b, and i (a - b) times W(n)^k or its conjugate.
std::pair<Value, Value> Halves(Code& code, const Value& first, const Value& second, int64_t n,
                               const Index& k, bool conjugate) {
  const Value a = code.Let("x", first);
  const Value b = code.Let("x", code.Conjugate(second));
  const Value turned = code.Times(fmt::format("({} - {})", a, b), Root(code, n, k), conjugate);
  return {code.Let("even", fmt::format("{} + {}", a, b)), code.Let("odd", code.TimesI(turned))};
}

}  // namespace

bool IsPaired(int64_t length) { return length % 2 == 0 && length > 2; }

void PutRealAxisLast(std::vector<int>& axes, const std::vector<int64_t>& extents,
                     const std::vector<int64_t>& strides) {
  const auto best = std::ranges::min_element(
      axes, {}, [&](int axis) { return std::pair(!IsPaired(extents[axis]), strides[axis]); });
  std::rotate(best, best + 1, axes.end());
}

Source Paired(const Source& real, int axis, const RecipeBuilder& recipe) {
  if (const auto pairs = AsComplex(real, axis, recipe)) return FromMemory(*pairs, real.read_only);
  Source paired = Derive(Spanning(real, 2), [=](Code& code, const Point& point) {
    const Index even = point.at[axis] * 2;
    const Value first = real.load(code, point.With(axis, even));
    const Value second = real.load(code, point.With(axis, even + 1));
    return code.Joined(first, second);
  });
  paired.strides[axis] *= 2;
  return paired;
}

Sink Paired(const Sink& real, int axis, const RecipeBuilder& recipe) {
  if (const auto pairs = AsComplex(real, axis, recipe)) return ToMemory(*pairs);
  Sink paired =
      DeriveSink(Spanning(real, 2), [=](Code& code, const Point& point, const Value& value) {
        const Index even = point.at[axis] * 2;
        const Value pair = code.Let("pair", value);
        real.store(code, point.With(axis, even), pair);
        real.store(code, point.With(axis, even + 1), fmt::format("({}).yx", pair));
      });
  paired.strides[axis] *= 2;
  return paired;
}

Task InPairs(Task task, int axis, const RecipeBuilder& recipe) {
  task.extents[axis] /= 2;
  task.source = Paired(task.source, axis, recipe);
  task.sink = Paired(task.sink, axis, recipe);
  return task;
}

Epilogue SplitPairs(Sink bins, const std::vector<int64_t>& extents, const std::vector<int>& axes) {
  const int axis = axes.back();
  const int64_t half = extents[axis] / 2;
  // A bin and its mirror image share their arithmetic, but short rows are better stored in order.
  const bool in_order = half <= kShortRow && bins.strides[axis] == std::ranges::min(bins.strides);
  Epilogue epilogue{.extents = extents};
  epilogue.extents[axis] = (in_order ? half : half / 2) + 1;
  epilogue.run = [=, bins = std::move(bins)](Code& code, const Point& point, const Source& pairs) {
    if (point.never) return;
    const Index& k = point.at[axis];
    const Point image = MirrorOthers(code, point, extents, axes);
    const Value first =
        pairs.load(code, in_order ? point.With(axis, code.Select(k, half, k, 0)) : point);
    const Value second = pairs.load(code, image.With(axis, code.Mirror(k, half)));
    const auto [even, odd] = Halves(code, first, second, 2 * half, k, false);
    bins.store(code, point, fmt::format("({} * ({} - {}))", code.Real(0.5), even, odd));
    if (in_order) return;
    bins.store(code, image.With(axis, Index(half) - k).WhereBelow(k, (half + 1) / 2),
               code.Conjugate(fmt::format("{} * ({} + {})", code.Real(0.5), even, odd)));
  };
  return epilogue;
}

Source JoinPairs(const Source& bins, const std::vector<int64_t>& extents,
                 const std::vector<int>& axes) {
  const int axis = axes.back();
  const Source clean = Symmetric(bins, extents, axes);
  return Derive(
      bins,
      [=](Code& code, const Point& point) {
        const Index& k = point.at[axis];
        const Point image =
            MirrorOthers(code, point, extents, axes).With(axis, Index(extents[axis] / 2) - k);
        const Value first = clean.load(code, point);
        const auto [even, odd] =
            Halves(code, first, clean.load(code, image), extents[axis], k, true);
        return fmt::format("({} + {})", even, odd);
      },
      bins.work + kJoinWork);
}

Mixer FilterPairs(const Source& all_bins, int axis, int64_t n) {
  return [=](Code& code, const Point& point, const Value& bin, const Value& mirrored) {
    const Index& k = point.at[axis];
    const Value low = code.Let("h", all_bins.load(code, point));
    const Value high = code.Let("h", all_bins.load(code, point.With(axis, k + n / 2)));
    const Value image = code.Let("x", mirrored);
    // SplitPairs, the product and JoinPairs in one. Swapping its parts gives i conj(image).
    const Value crossed = code.Let(
        "x", fmt::format("({0}).y * {1} + ({0}).x * {2}.yx", Root(code, n, k), bin, image));
    return fmt::format("{} + {}", code.Times(bin, fmt::format("({} + {})", low, high)),
                       code.Times(crossed, fmt::format("({} - {})", low, high)));
  };
}

Source WholeSpectrum(const Source& bins, const std::vector<int64_t>& extents,
                     const std::vector<int>& axes) {
  const int axis = axes.back();
  const int64_t n = extents[axis];
  const Source clean = Symmetric(bins, extents, axes);
  return Derive(
      Spanning(bins, 0.5),
      [=](Code& code, const Point& point) {
        const Index& k = point.at[axis];
        Value stored = clean.load(code, point.WhereBelow(k, n / 2 + 1));
        const Point upper = point.WhereAtLeast(k, n / 2 + 1);
        if (upper.never) return stored;
        const Point image = MirrorOthers(code, upper, extents, axes).With(axis, Index(n) - k);
        const Value mirrored = code.Conjugate(bins.load(code, image));
        return stored == kZero ? mirrored : fmt::format("({} + {})", stored, mirrored);
      },
      2 * kStepWork);
}

Sink FoldedSpectrum(const Sink& bins, const std::vector<int64_t>& extents,
                    const std::vector<int>& axes, int64_t period) {
  const int axis = axes.back();
  const int64_t n = extents[axis];
  return DeriveSink(bins, [=](Code& code, const Point& point, const Value& value) {
    const Index& k = point.at[axis];
    bins.store(code, point.WhereBelow(k, n / 2 + 1), value);
    Point upper = point.WhereAtLeast(k, n / 2 + 1);
    if (upper.never) return;
    // The images of bins at a multiple of half the period are computed themselves.
    const Index phase = code.Remainder(k, period);
    upper = upper.WhereAtLeast(phase, 1).WhereBelow(phase, (period + 1) / 2);
    bins.store(code, MirrorOthers(code, upper, extents, axes).With(axis, Index(n) - k),
               code.Conjugate(value));
  });
}

std::pair<Source, Sink> FoldedWork(const Operand& bins, const Operand& spare,
                                   const FactoredAxes& axes) {
  const int axis = axes.places[0];
  const int64_t period = axes.factors[0].length;
  const int64_t periods = axes.in_parts[axis].weight;
  const int64_t lower_periods = (periods + 1) / 2;
  // The element's point in `bins` and in `spare`. Just one of them exists.
  const auto locate = [=](Code& code, Point point) {
    const Index phase = point.at[axis];
    Index count;
    for (size_t i = 1; i < axes.places.size(); ++i) {
      count = count + point.at[axes.places[i]] * (axes.out_parts[axes.places[i]].weight / period);
    }
    point.at.resize(bins.layout.rank() + 1);
    const Index k = count * period + phase;
    // 1 at the phases 0 and period / 2 of the upper half.
    const Index is_edge = code.Select(phase, 1, 1, code.Select(phase, (period + 1) / 2, 0, 1));
    const Index is_spare = code.Select(count, lower_periods, 0, is_edge);
    const Index slot = (count - lower_periods) * 2 + code.Select(phase, 1, 0, 1);
    return std::pair(
        point.With(axis, code.Select(count, lower_periods, k, Index(period * periods) - k))
            .WhereBelow(is_spare, 1),
        point.With(axis, slot).WhereAtLeast(is_spare, 1));
  };
  // Every point is inside, which the bounds of the indices do not show.
  const auto unbounded = [axis](Operand operand) {
    operand.layout.axes[axis - 1].extent = kMaxElements;
    return operand;
  };
  const Placement like{.strides = RegroupedStrides(ToMemory(bins).strides, axes.out_parts)};
  return {Derive(
              like,
              [=, main = FromMemory(unbounded(bins), false),
               other = FromMemory(unbounded(spare), false)](Code& code, const Point& point) {
                const auto [in_bins, in_spare] = locate(code, point);
                if (in_spare.never) return main.load(code, in_bins);
                const Value first = main.load(code, in_bins);
                return fmt::format("({} + {})", first, other.load(code, in_spare));
              },
              0),
          DeriveSink(
              like,
              [=, main = ToMemory(unbounded(bins)), other = ToMemory(unbounded(spare))](
                  Code& code, const Point& point, const Value& value) {
                const auto [in_bins, in_spare] = locate(code, point);
                const Value result = code.Let("y", value);
                main.store(code, in_bins, result);
                other.store(code, in_spare, result);
              },
              0)};
}

}  // namespace kiln::fft
