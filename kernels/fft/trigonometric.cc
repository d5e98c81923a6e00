// Cosine and sine transforms, as Fourier transforms with steps fused at both ends.
#include <numbers>
#include <optional>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/transforms.h"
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

PointMap Reversal(int axis, int64_t n) {
  return [=](Code&, const Point& point) { return point.With(axis, Index(n - 1) - point.at[axis]); };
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

void AddDct3(Planner& planner, Task task, bool orthogonalize) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  if (orthogonalize) task.source = Mapped(task.source, EndWeights(axis, kRootTwo));
  task.source = Derive(task.source, [=, source = task.source](Code& code, const Point& point) {
    const Index& k = point.at[axis];
    const Value low = source.load(code, point);
    const Value high = source.load(code, point.With(axis, Index(n) - k).WhereAtLeast(k, 1));
    return code.Times(fmt::format("(real2)(({}).x, -({}).x)", low, high), Root(code, 4 * n, k),
                      true);
  });
  task.sink = Moved(task.sink, EvensThenOdds(axis, n));
  task.inverse = true;
  AddComplexToReal(planner, std::move(task));
}

// Elements 2j and n - 1 - 2j make one complex number, going in and coming out.
void AddEvenDct4(Planner& planner, Task task) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
  task.source = Derive(task.source, [=, source = task.source](Code& code, const Point& point) {
    const Index even = point.at[axis] * 2;
    const Value low = source.load(code, point.With(axis, even));
    const Value high = source.load(code, point.With(axis, Index(n - 1) - even));
    return code.Times(fmt::format("(real2)(({}).x, ({}).x)", low, high),
                      Root(code, 8 * n, even * 2 + 1));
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

// The sine transforms II to IV are the cosine ones with one side reversed and signs on the other.
void AddOneAxis(Planner& planner, Task task, Transform transform, bool orthogonalize) {
  const int axis = task.axes[0];
  const int64_t n = task.extents[axis];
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
      return AddDct2(planner, std::move(task), orthogonalize);
    case Transform::kDct3:
    case Transform::kDst3:
      return AddDct3(planner, std::move(task), orthogonalize);
    default:
      return AddDct4(planner, std::move(task));
  }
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
  const Type real = RealOf(planner.type());
  std::optional<Temporary> scratch;
  if (task.axes.size() > 1 && !CanHold(task.sink, real, task.extents)) {
    scratch = planner.Allocate(real, task.extents, task.sink.strides);
  }
  const std::optional<Operand> work = scratch ? scratch->operand : task.sink.plain;
  for (size_t i = 0; i < task.axes.size(); ++i) {
    const bool last = i + 1 == task.axes.size();
    AddOneAxis(planner,
               {.extents = task.extents,
                .axes = {task.axes[i]},
                .scale = last ? task.scale : 1,
                .in_place = task.in_place || i > 0,
                .source = i == 0 ? task.source : FromMemory(*work, false),
                .sink = last ? task.sink : ToMemory(*work)},
               task.inverse ? InverseOf(transform) : transform, orthogonalize);
  }
}

}  // namespace kiln::fft
