// Cosine and sine transforms, as Fourier transforms with steps fused at both ends.
#include <algorithm>
#include <numbers>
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
  task.sink = DeriveSink(Spanning(task.sink, 2), [=, sink = task.sink](Code& code,
                                                                       const Point& point,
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

Pass WithEpilogue(const Task& task, Source source, Sink sink, Epilogue epilogue) {
  PassGeometry geometry = GeometryBetween(source, sink, task.extents, task.axes);
  geometry.has_epilogue = true;
  return {.geometry = std::move(geometry),
          .inverse = task.inverse,
          .source = std::move(source),
          .sink = std::move(sink),
          .epilogue = std::move(epilogue)};
}

// Whether this one pass is likely to beat two.
bool IsFast(Planner& planner, const Pass& pass) {
  return LinesCost(planner, pass.geometry, {}) <
         3 * planner.CopyCost(ItemSize(pass.geometry.extents));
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
  const Source source = Moved(task.source, EvensThenOdds(axis, n));
  return WithEpilogue(task, source, sink, std::move(epilogue));
}

// The complex-to-real transform of an even length, with its results put back from EvensThenOdds.
// They are gathered in local memory, since scattered stores would each fill a quarter of a sector.
Pass UnscramblingPass(Task task, const RecipeBuilder& recipe) {
  const int axis = task.axes[0];
  const Source source = JoinPairs(task.source, task.extents, task.axes);
  const Sink sink = Scaled(Paired(task.sink, axis, recipe), task.scale);
  const int64_t half = task.extents[axis] /= 2;
  const auto run = [=](Code& code, const Point& point, const Source& pairs) {
    if (point.never) return;
    const Index j = code.Quotient(point.at[axis], 2);
    const Value rising = code.Let("y", pairs.load(code, point.With(axis, j)));
    const Value falling = code.Let("y", pairs.load(code, point.With(axis, Index(half - 1) - j)));
    sink.store(code, point,
               fmt::format("({0} == 0 ? (real2)({1}.x, {2}.y) : (real2)({1}.y, {2}.x))",
                           code.Remainder(point.at[axis], 2).Text(), rising, falling));
  };
  return WithEpilogue(task, source, sink, {task.extents, run});
}

// With `two_lines`, the real and the imaginary parts are each a line.
void AddDct3(Planner& planner, Task task, bool orthogonalize, bool two_lines) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  if (orthogonalize) task.source = Mapped(task.source, EndWeights(axis, kRootTwo));
  const auto bins = [=, source = task.source](Code& code, const Point& point) {
    const Index& k = point.at[axis];
    const Value low = source.load(code, point);
    const Value high = source.load(code, point.With(axis, Index(n) - k).WhereAtLeast(k, 1));
    const Value both = two_lines ? fmt::format("({} - {})", low, code.TimesI(high))
                                 : code.Conjugate(code.Joined(low, high));
    return code.Times(both, Root(code, 4 * n, k), true);
  };
  task.source =
      two_lines ? Derive(task.source, bins, 3 * kStepWork) : Derive(Spanning(task.source, 2), bins);
  task.inverse = true;
  if (!two_lines && IsPaired(n) && task.sink.strides[axis] == std::ranges::min(task.sink.strides)) {
    Pass pass = UnscramblingPass(task, planner.recipe());
    if (IsFast(planner, pass)) return AddLines(planner, std::move(pass), {});
  }
  task.sink = Moved(task.sink, EvensThenOdds(axis, n));
  (two_lines ? AddComplex : AddComplexToReal)(planner, std::move(task));
}

// Elements 2j and n - 1 - 2j make one complex number, going in and coming out.
void AddEvenDct4(Planner& planner, Task task) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  task.source =
      Derive(Spanning(task.source, 2), [=, source = task.source](Code& code, const Point& point) {
        const Index even = point.at[axis] * 2;
        const Value low = source.load(code, point.With(axis, even));
        const Value high = source.load(code, point.With(axis, Index(n - 1) - even));
        const Value both = code.Joined(low, high);
        return code.Times(both, Root(code, 8 * n, even * 2 + 1));
      });
  task.sink = DeriveSink(
      Spanning(task.sink, 2),
      [=, sink = task.sink](Code& code, const Point& point, const Value& value) {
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

// The sine transforms II to IV are the cosine ones with one side reversed and signs on the other.
// Lines share a complex transform only along `all_axes`, where the whole transform mixes them
// anyway.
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
    two_lines = third || IsFast(planner, Dct2OfTwoLines(pairs, false));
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

bool IsShort(int64_t length, const Planner& planner) {
  return length > 1 &&
         length <= std::min(kLongestMatrix, TileCapacity(planner.device(), planner.type()));
}

// How many of the task's axes, from the first, one pass takes by their matrices.
size_t ShortAxes(Planner& planner, const Task& task, Transform transform) {
  Task part = task;
  part.axes.clear();
  for (const int axis : task.axes) {
    if (!IsShort(task.extents[axis], planner)) break;
    part.axes.push_back(axis);
    if (part.axes.size() > 1 && planner.Cost(MatrixPass(planner, part, transform, false).geometry) >
                                    2 * planner.CopyCost(ItemSize(task.extents) / 2)) {
      return part.axes.size() - 1;
    }
  }
  return part.axes.size();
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
  Task rest = task;
  rest.inverse = false;
  std::ranges::stable_sort(rest.axes, {}, [&](int axis) {
    return std::pair(!IsShort(task.extents[axis], planner), task.source.strides[axis]);
  });
  const Type real = RealOf(planner.type());
  std::optional<Temporary> scratch;
  while (!rest.axes.empty()) {
    Task part = rest;
    size_t count = ShortAxes(planner, part, transform);
    if (std::max<size_t>(count, 1) < rest.axes.size()) {
      if (!scratch && !CanHold(task.sink, real, task.extents)) {
        scratch = planner.Allocate(real, task.extents, task.sink.strides);
      }
      const Operand& work = scratch ? scratch->operand : *task.sink.plain;
      part.sink = ToMemory(work);
      part.scale = 1;
      rest.source = FromMemory(work, false);
      rest.in_place = true;
      // With another sink, fewer may fit.
      part.axes.resize(std::max<size_t>(count, 1));
      count = ShortAxes(planner, part, transform);
    }
    part.axes.resize(std::max<size_t>(count, 1));
    rest.axes.erase(rest.axes.begin(), rest.axes.begin() + std::ssize(part.axes));
    if (count > 0) {
      planner.Add(MatrixPass(planner, part, transform, orthogonalize));
    } else {
      AddOneAxis(planner, std::move(part), task.axes, transform, orthogonalize);
    }
  }
}

}  // namespace kiln::fft
