// Cosine and sine transforms, as Fourier transforms with steps fused at both ends.
#include <algorithm>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/lines.h"
#include "kernels/fft/real_ports.h"
#include "kernels/fft/tiling.h"
#include "kernels/fft/transforms.h"
#include "kernels/fft/trigonometric_matrix.h"
#include "kernels/fft/twiddles.h"

namespace kiln::fft {
namespace {

constexpr double kRootTwo = std::numbers::sqrt2;

// Multiplies the first element of an axis, and the last if it is given.
ElementMap EndWeights(int axis, double weight, std::optional<int64_t> last = {}) {
  return [=](Code& code, const Point& point, const Value& value) -> Value {
    const Index& i = point.at[axis];
    std::string at_end = i.Low() <= 0 ? i.Text() + " == 0" : "";
    if (last && i.High() >= *last) {
      at_end += fmt::format("{}{} == {}", at_end.empty() ? "" : " || ", i.Text(), *last);
    }
    if (at_end.empty()) return value;
    return fmt::format("({} * (({}) != 0 ? {} : 1))", value, at_end, code.Real(weight));
  };
}

ElementMap AlternatingSigns(int axis) {
  return [=](Code& code, const Point& point, const Value& value) {
    const Index parity = code.Remainder(point.at[axis], 2);
    return fmt::format("({} * (real)(1 - 2 * {}))", value, parity.Operand());
  };
}

// The even elements rising, then the odd ones falling.
PointMap EvensThenOdds(int axis, int64_t n) {
  return [=](Code& code, const Point& point) {
    const Index& j = point.at[axis];
    return point.With(axis, code.Select(j, (n + 1) / 2, j * 2, Index(2 * n - 1) - j * 2));
  };
}

// value, negated from `limit` on.
Value NegatedFrom(const Index& index, int64_t limit, const Value& value) {
  if (index.High() < limit) return value;
  return fmt::format("({} * (real)({} < {} ? 1 : -1))", value, index.Text(), limit);
}

Value MinusImaginary(const Value& value) { return fmt::format("(-({}).yx)", value); }

void AddDct1(Planner& planner, Task task, bool orthogonalize) {
  const int axis = task.axes[0];
  const int64_t last = task.extents[axis] - 1;
  if (orthogonalize) {
    task.source = Mapped(task.source, EndWeights(axis, kRootTwo, last));
    task.sink = Mapped(task.sink, EndWeights(axis, 1 / kRootTwo, last));
  }
  task.source = Moved(task.source, [=](Code& code, const Point& point) {
    const Index& j = point.at[axis];
    return point.With(axis, code.Select(j, last + 1, j, Index(2 * last) - j));
  });
  task.extents[axis] = 2 * last;
  AddRealToComplex(planner, std::move(task));
}

void AddDst1(Planner& planner, Task task) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  task.source = Derive(task.source, [=, source = task.source](Code& code, const Point& point) {
    const Index& j = point.at[axis];
    const Index i = code.Select(j, n + 1, j - 1, Index(2 * n + 1) - j);
    const Point inside = point.With(axis, i).WhereAtLeast(i, 0).WhereBelow(i, n);
    return NegatedFrom(j, n + 1, source.load(code, inside));
  });
  task.sink = DeriveSink(task.sink,
                         [=, sink = task.sink](Code& code, const Point& point, const Value& value) {
                           const Index i = point.at[axis] - 1;
                           sink.store(code, point.With(axis, i).WhereAtLeast(i, 0).WhereBelow(i, n),
                                      MinusImaginary(value));
                         });
  task.extents[axis] = 2 * (n + 1);
  AddRealToComplex(planner, std::move(task));
}

// Makhoul's method: bin k of the reordered input gives results k and n - k.
void AddDct2(Planner& planner, Task task, bool orthogonalize) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  if (orthogonalize) task.sink = Mapped(task.sink, EndWeights(axis, 1 / kRootTwo));
  task.source = Moved(task.source, EvensThenOdds(axis, n));
  task.sink = DeriveSink(task.sink, [=, sink = task.sink](Code& code, const Point& point,
                                                          const Value& value) {
    const Index& k = point.at[axis];
    const Value both = code.Let("y", code.Times(value, Root(code, 4 * n, k)));
    sink.store(code, point, both);
    sink.store(code, point.With(axis, Index(n) - k).WhereAtLeast(k, 1).WhereBelow(k, (n + 1) / 2),
               MinusImaginary(both));
  });
  task.scale *= 2;
  AddRealToComplex(planner, std::move(task));
}

void AddDct3(Planner& planner, Task task, bool orthogonalize, bool two_lines) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  if (orthogonalize) task.source = Mapped(task.source, EndWeights(axis, kRootTwo));
  task.source = Derive(
      task.source,
      [=, source = task.source](Code& code, const Point& point) {
        const Index& k = point.at[axis];
        const Value low = source.load(code, point);
        const Value high = source.load(code, point.With(axis, Index(n) - k).WhereAtLeast(k, 1));
        const Value both = two_lines ? fmt::format("({} - {})", low, code.TimesI(high))
                                     : code.Conjugate(code.Joined(low, high));
        return code.Times(both, Root(code, 4 * n, k), true);
      },
      two_lines ? 3 * kStepWork : kStepWork);
  task.sink = Moved(task.sink, EvensThenOdds(axis, n));
  task.inverse = true;
  (two_lines ? AddComplex : AddComplexToReal)(planner, std::move(task));
}

// Of two real lines, one in the real and one in the imaginary parts. It takes one pass.
Pass Dct2OfTwoLines(const Task& task, bool orthogonalize) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  Sink sink = Scaled(task.sink, task.scale);
  if (orthogonalize) sink = Mapped(sink, EndWeights(axis, 1 / kRootTwo));
  Epilogue epilogue{.extents = task.extents};
  epilogue.extents[axis] = n / 2 + 1;
  epilogue.run = [=](Code& code, const Point& point, const Source& bins) {
    if (point.never) return;
    const Index& k = point.at[axis];
    const Value root = Root(code, 4 * n, k);
    const Value a = code.Let("y", code.Times(bins.load(code, point), root));
    const Value b =
        code.Let("y", code.Times(bins.load(code, point.With(axis, code.Mirror(k, n))), root, true));
    sink.store(code, point, fmt::format("({} + {})", a, b));
    sink.store(code, point.With(axis, Index(n) - k).WhereAtLeast(k, 1).WhereBelow(k, (n + 1) / 2),
               code.TimesI(fmt::format("{} - {}", a, b)));
  };
  return {.geometry = {.extents = task.extents,
                       .axes = task.axes,
                       .in_strides = task.source.strides,
                       .out_strides = task.sink.strides,
                       .has_epilogue = true},
          .source = Moved(task.source, EvensThenOdds(axis, n)),
          .sink = sink,
          .epilogue = std::move(epilogue)};
}

// Elements 2j and n - 1 - 2j make one complex number, going in and coming out.
void AddEvenDct4(Planner& planner, Task task) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  task.source = Derive(task.source, [=, source = task.source](Code& code, const Point& point) {
    const Index even = point.at[axis] * 2;
    const Value low = source.load(code, point.With(axis, even));
    const Value high = source.load(code, point.With(axis, Index(n - 1) - even));
    const Value both = code.Joined(low, high);
    return code.Times(both, Root(code, 8 * n, even * 2 + 1));
  });
  task.sink = DeriveSink(
      task.sink, [=, sink = task.sink](Code& code, const Point& point, const Value& value) {
        const Index even = point.at[axis] * 2;
        const Value both = code.Let("y", code.Times(value, Root(code, 2 * n, point.at[axis])));
        sink.store(code, point.With(axis, even), both);
        sink.store(code, point.With(axis, Index(n - 1) - even), MinusImaginary(both));
      });
  task.source.strides[axis] *= 2;
  task.sink.strides[axis] *= 2;
  task.extents[axis] = n / 2;
  AddComplex(planner, std::move(task));
}

void AddDct4(Planner& planner, Task task) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  task.scale *= 2;
  if (n % 2 == 0) return AddEvenDct4(planner, std::move(task));
  task.source =
      Mapped(Moved(task.source, EvensThenOdds(axis, n)),
             [=](Code& code, const Point& point, const Value& value) {
               const Index& j = point.at[axis];
               return code.Times(NegatedFrom(j, (n + 1) / 2, value), Root(code, 2 * n, j));
             });
  task.sink = Mapped(task.sink, [=](Code& code, const Point& point, const Value& value) {
    return code.Times(value, Root(code, 8 * n, point.at[axis] * 2 + 1));
  });
  AddComplex(planner, std::move(task));
}

// The task on complex elements, each of two neighbours on `axis`.
Task InPairs(Task task, int axis, const RecipeBuilder& recipe) {
  task.extents[axis] /= 2;
  task.source = Paired(task.source, axis, recipe);
  task.sink = Paired(task.sink, axis, recipe);
  return task;
}

// The axis among `others` whose neighbouring lines should go as one complex line. That halves the
// work of an odd length, and the accesses to memory where the lines lie side by side.
std::optional<int> PartnerAxis(const Task& task, std::vector<int> others) {
  const int axis = task.axes[0];
  std::erase(others, axis);
  if (others.empty() || task.extents[axis] == 1) return std::nullopt;
  PutRealAxisLast(others, task.extents, task.source.strides);
  const bool pays = task.extents[axis] % 2 == 1 ||
                    task.source.strides[others.back()] == std::ranges::min(task.source.strides);
  return pays && IsPaired(task.extents[others.back()]) ? std::optional(others.back())
                                                       : std::nullopt;
}

// `all_axes` are those of the whole transform, along which rounding errors may spread.
// The sine transforms II to IV are the cosine ones with one side reversed and signs on the other.
void AddOneAxis(Planner& planner, Task task, const std::vector<int>& all_axes, Transform transform,
                bool orthogonalize) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  const bool second = transform == Transform::kDct2 || transform == Transform::kDst2;
  const bool third = transform == Transform::kDct3 || transform == Transform::kDst3;
  bool two_lines = false;
  if (const std::optional<int> partner = PartnerAxis(task, all_axes);
      partner && (second || third)) {
    Task pairs = InPairs(task, *partner, planner.recipe());
    two_lines = third || LinesCost(planner, Dct2OfTwoLines(pairs, false).geometry, {}) <
                             3 * planner.CopyCost(ItemSize(pairs.extents));
    if (two_lines) task = std::move(pairs);
  }
  if (transform == Transform::kDst2) {
    task.source = Mapped(task.source, AlternatingSigns(axis));
    task.sink = Moved(task.sink, Reversal(axis, n));
  } else if (transform == Transform::kDst3 || transform == Transform::kDst4) {
    task.source = Moved(task.source, Reversal(axis, n));
    task.sink = Mapped(task.sink, AlternatingSigns(axis));
  }
  switch (transform) {
    case Transform::kDct1:
      return AddDct1(planner, std::move(task), orthogonalize);
    case Transform::kDst1:
      return AddDst1(planner, std::move(task));
    case Transform::kDct2:
    case Transform::kDst2:
      if (two_lines) return AddLines(planner, Dct2OfTwoLines(task, orthogonalize), {});
      return AddDct2(planner, std::move(task), orthogonalize);
    case Transform::kDct3:
    case Transform::kDst3:
      return AddDct3(planner, std::move(task), orthogonalize, two_lines);
    default:
      return AddDct4(planner, std::move(task));
  }
}

// All of the task's axes in one pass, by their matrices.
Pass MatrixPass(const Task& real, Transform transform, bool orthogonalize,
                const RecipeBuilder& recipe) {
  // The two parts of an element never mix, so neighbours on any axis can share one.
  std::vector<int> all(real.extents.size() - 1);
  std::iota(all.begin(), all.end(), 1);
  PutRealAxisLast(all, real.extents, real.source.strides);
  const int paired = IsPaired(real.extents[all.back()]) ? all.back() : 0;
  const Task task = paired > 0 ? InPairs(real, paired, recipe) : real;
  const auto line_map = [=, extents = real.extents](Code& code, int axis) {
    const Packing across = paired > 0 ? Packing::kTwoLines : Packing::kRealParts;
    return IncludeMatrix(code, transform, static_cast<int>(extents[axis]), orthogonalize,
                         axis == paired ? Packing::kPairs : across);
  };
  return {.geometry = {.extents = task.extents,
                       .axes = task.axes,
                       .in_strides = task.source.strides,
                       .out_strides = task.sink.strides,
                       .whole_lines = true},
          .source = task.source,
          .line_map = line_map,
          .sink = Scaled(task.sink, task.scale)};
}

bool IsShort(int64_t length, const Planner& planner) {
  return length > 1 &&
         length <= std::min(kLongestMatrix, TileCapacity(planner.device(), planner.type()));
}

// The axes of each transform in turn: short ones together, as far as a work-group holds them.
std::vector<std::vector<int>> GroupsOfAxes(Planner& planner, Task task, Transform transform) {
  std::vector<int> order = task.axes;
  std::ranges::stable_sort(order, {}, [&](int axis) { return task.source.strides[axis]; });
  std::vector<std::vector<int>> groups(1);
  for (const int axis : order) {
    if (!IsShort(task.extents[axis], planner)) {
      groups.push_back({axis});
      continue;
    }
    task.axes = groups[0];
    task.axes.push_back(axis);
    const double cost = planner.Cost(MatrixPass(task, transform, false, planner.recipe()).geometry);
    if (cost > 2 * planner.CopyCost(ItemSize(task.extents) / 2))
      groups.insert(groups.begin(), std::vector<int>());
    groups[0].push_back(axis);
  }
  std::erase(groups, std::vector<int>());
  return groups;
}

Transform InverseOf(Transform transform) {
  switch (transform) {
    case Transform::kDct2:
      return Transform::kDct3;
    case Transform::kDct3:
      return Transform::kDct2;
    case Transform::kDst2:
      return Transform::kDst3;
    case Transform::kDst3:
      return Transform::kDst2;
    default:
      return transform;
  }
}

}  // namespace

void AddTrigonometric(Planner& planner, const Task& task, Transform transform, bool orthogonalize) {
  if (task.inverse) transform = InverseOf(transform);
  const std::vector<std::vector<int>> groups = GroupsOfAxes(planner, task, transform);
  const Type real = RealOf(planner.type());
  std::optional<Temporary> scratch;
  if (groups.size() > 1 && !CanHold(task.sink, real, task.extents)) {
    scratch = planner.Allocate(real, task.extents, task.sink.strides);
  }
  const std::optional<Operand> work = scratch ? scratch->operand : task.sink.plain;
  for (size_t i = 0; i < groups.size(); ++i) {
    const bool last = i + 1 == groups.size();
    Task part{.extents = task.extents,
              .axes = groups[i],
              .scale = last ? task.scale : 1,
              .in_place = task.in_place || i > 0,
              .source = i == 0 ? task.source : FromMemory(*work, false),
              .sink = last ? task.sink : ToMemory(*work)};
    if (IsShort(task.extents[part.axes[0]], planner)) {
      planner.Add(MatrixPass(part, transform, orthogonalize, planner.recipe()));
    } else {
      AddOneAxis(planner, std::move(part), task.axes, transform, orthogonalize);
    }
  }
}

}  // namespace kiln::fft
