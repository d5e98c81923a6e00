#include "kernels/fft/plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "kernels/core/overlap.h"
#include "kernels/core/types.h"
#include "kernels/fft/transforms.h"

namespace kiln::fft {
namespace {

// An Fft with its defaults filled in and its lengths checked.
struct Resolved {
  Transform transform = Transform::kComplex;
  std::vector<int> axes;
  std::vector<int64_t> shape;
  TypedShape input;
  TypedShape output;
  bool inverse = false;
  bool orthogonalize = false;
  double scale = 1;

  bool is_real() const {
    return transform == Transform::kRealToComplex || transform == Transform::kComplexToReal;
  }
  bool Transforms(int axis) const { return std::ranges::count(axes, axis) > 0; }
};

absl::StatusOr<std::vector<int>> ResolveAxes(std::vector<int> axes, int rank,
                                             std::string_view field) {
  if (axes.empty()) {
    axes.resize(rank);
    std::iota(axes.begin(), axes.end(), 0);
  }
  std::vector<bool> named(rank);
  for (int& axis : axes) {
    if (axis < -rank || axis >= rank) {
      return Invalid(field, "there is no axis {} in a shape of rank {}", axis, rank);
    }
    if (axis < 0) axis += rank;
    if (named[axis]) return Invalid(field, "axis {} is named twice", axis);
    named[axis] = true;
  }
  return axes;
}

// The length of the Fourier transform behind a transform of n elements.
double LogicalLength(Transform transform, int64_t n) {
  if (transform == Transform::kDct1) return 2.0 * (n - 1);
  if (transform == Transform::kDst1) return 2.0 * (n + 1);
  return (transform > Transform::kComplexToReal ? 2.0 : 1.0) * n;
}

// `prefix` goes before the names of the fields.
absl::StatusOr<Resolved> Resolve(const Fft& fft, const std::vector<int64_t>& shape, Type real,
                                 const std::string& prefix) {
  if (fft.transform > Transform::kDst4) return Invalid(prefix + "transform", "no such transform");
  if (fft.norm > Norm::kForward) return Invalid(prefix + "norm", "no such norm");
  if (shape.empty()) return Invalid(prefix + "shape", "a transform needs at least one axis");
  KILN_RETURN_IF_ERROR(Layout::Of({}, shape, prefix + "shape").status());
  Resolved resolved{.transform = fft.transform,
                    .shape = shape,
                    .inverse = fft.inverse.value_or(fft.transform == Transform::kComplexToReal),
                    .orthogonalize = fft.orthogonalize.value_or(fft.norm == Norm::kOrtho)};
  KILN_ASSIGN_OR_RETURN(resolved.axes,
                        ResolveAxes(fft.axes, static_cast<int>(shape.size()), prefix + "axes"));
  const int64_t least = fft.transform == Transform::kDct1 ? 2 : 1;
  double length = 1;
  for (const int axis : resolved.axes) {
    if (shape[axis] < least) {
      return Invalid(prefix + "shape",
                     "axis {} has length {}, and this transform needs at least {}", axis,
                     shape[axis], least);
    }
    length *= LogicalLength(fft.transform, shape[axis]);
  }
  const bool divided = (fft.norm == Norm::kBackward) == resolved.inverse;
  resolved.scale = fft.scale.value_or(fft.norm == Norm::kOrtho ? 1 / std::sqrt(length)
                                      : divided                ? 1 / length
                                                               : 1);
  if (!std::isfinite(resolved.scale)) return Invalid(prefix + "scale", "it is not a finite number");

  resolved.input =
      resolved.output = {fft.transform == Transform::kComplex ? ComplexOf(real) : real, shape};
  if (resolved.is_real()) {
    TypedShape& bins =
        fft.transform == Transform::kRealToComplex ? resolved.output : resolved.input;
    bins.type = ComplexOf(real);
    bins.shape[resolved.axes.back()] = shape[resolved.axes.back()] / 2 + 1;
  }
  return resolved;
}

// Only transformed axes may differ from what the transform implies, and an output only by less.
absl::Status CheckShape(const Resolved& fft, const std::vector<int64_t>& given, bool is_output,
                        std::string_view field) {
  const std::vector<int64_t>& implied = (is_output ? fft.output : fft.input).shape;
  if (given.size() != implied.size()) {
    return Invalid(field, "it has {} axes, and the transform has {}", given.size(), implied.size());
  }
  for (int axis = 0; axis < std::ssize(given); ++axis) {
    if (fft.Transforms(axis) ? is_output && given[axis] > implied[axis]
                             : given[axis] != implied[axis]) {
      return Invalid(field, "axis {} has {} elements, and the transform has {} there", axis,
                     given[axis], implied[axis]);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Resolved> ResolveStep(const Fft& fft, const TypedShape& input,
                                     std::string_view field) {
  const std::string prefix = std::string(field) + ".";
  if (input.type == Type::kI64) return Invalid(field, "a transform takes no i64");
  std::vector<int64_t> shape = fft.shape.empty() ? input.shape : fft.shape;
  if (fft.shape.empty() && fft.transform == Transform::kComplexToReal && !shape.empty()) {
    KILN_ASSIGN_OR_RETURN(const std::vector<int> axes,
                          ResolveAxes(fft.axes, static_cast<int>(shape.size()), prefix + "axes"));
    shape[axes.back()] = std::max<int64_t>(2 * (shape[axes.back()] - 1), 0);
  }
  const Type real = input.type == Type::kBF16 ? Type::kF32 : RealOf(input.type);
  KILN_ASSIGN_OR_RETURN(Resolved resolved, Resolve(fft, shape, real, prefix));
  if (IsComplex(input.type) && !IsComplex(resolved.input.type)) {
    return Invalid(prefix + "transform", "it takes real values, not {}", NameOf(input.type));
  }
  KILN_RETURN_IF_ERROR(CheckShape(resolved, input.shape, false, prefix + "input"));
  if (!fft.output.shape.empty()) {
    KILN_RETURN_IF_ERROR(Layout::Of({}, fft.output.shape, prefix + "output.shape").status());
    KILN_RETURN_IF_ERROR(CheckShape(resolved, fft.output.shape, true, prefix + "output.shape"));
    resolved.output.shape = fft.output.shape;
  }
  return resolved;
}

std::vector<int64_t> WithBatch(std::vector<int64_t> shape) {
  shape.insert(shape.begin(), kAnyBatch);
  return shape;
}

void AddTransform(Planner& planner, const Resolved& fft, Source source, Sink sink, bool in_place) {
  Task task{.extents = WithBatch(fft.shape),
            .inverse = fft.inverse,
            .scale = fft.scale,
            .in_place = in_place,
            .source = std::move(source),
            .sink = std::move(sink)};
  for (const int axis : fft.axes) task.axes.push_back(axis + 1);
  switch (fft.transform) {
    case Transform::kComplex:
      AddComplex(planner, std::move(task));
      break;
    case Transform::kRealToComplex:
      AddRealToComplex(planner, std::move(task));
      break;
    case Transform::kComplexToReal:
      AddComplexToReal(planner, std::move(task));
      break;
    default:
      AddTrigonometric(planner, task, fft.transform, fft.orthogonalize);
  }
  planner.Finish();
}

// In place, a side without strides lies on the other side, and real rows leave room for the bins.
void AddInPlaceDefaults(const Resolved& fft, Array& input, Array& output) {
  if (!fft.is_real()) {
    if (input.strides.empty()) input.strides = output.strides;
    if (output.strides.empty()) output.strides = input.strides;
    return;
  }
  const bool forward = fft.transform == Transform::kRealToComplex;
  Array& real = forward ? input : output;
  Array& bins = forward ? output : input;
  const int real_axis = fft.axes.back();
  const auto rescaled = [&](std::vector<int64_t> strides, int64_t times, int64_t over) {
    for (int axis = 0; axis < std::ssize(strides); ++axis) {
      if (axis == real_axis || std::abs(strides[axis] / 2) > kMaxElements) continue;
      strides[axis] = strides[axis] * times / over;
    }
    return strides;
  };
  const auto has_rows = [&](const Array& array) {
    return array.strides.size() == fft.shape.size() && array.strides[real_axis] == 1;
  };
  std::vector<int64_t> padded = (forward ? fft.output : fft.input).shape;
  padded[real_axis] *= 2;
  if (bins.strides.empty() && has_rows(real)) {
    bins.strides = rescaled(real.strides, 1, 2);
  } else if (real.strides.empty() && has_rows(bins)) {
    real.strides = rescaled(bins.strides, 2, 1);
  } else if (real.strides.empty()) {
    for (const Axis& axis : Layout::Dense(padded).axes) real.strides.push_back(axis.stride);
  }
}

// In bytes. By default an item has room for both of its forms.
absl::StatusOr<int64_t> InPlaceDistance(const Fft& fft, const View& input, const View& output) {
  std::optional<int64_t> given;
  int64_t room = 0;
  for (const auto& [array, view] : {std::pair(&fft.input, &input), {&fft.output, &output}}) {
    const int64_t size = SizeOf(view->type);
    room = std::max(room, view->layout.Footprint().size() * size);
    for (const Axis& axis : view->layout.axes) {
      if (axis.extent > 1) room = std::max(room, axis.extent * std::abs(axis.stride) * size);
    }
    if (!array->distance) continue;
    const std::string_view field = view == &input ? "input.distance" : "output.distance";
    if (*array->distance > kMaxElements || *array->distance < -kMaxElements) {
      return Invalid(field, "{} is past the limit of {}", *array->distance, kMaxElements);
    }
    if (given.value_or(*array->distance * size) != *array->distance * size) {
      return Invalid(field, "in place, it must be as many bytes as input.distance");
    }
    given = *array->distance * size;
  }
  return given.value_or(RoundUp(room, std::max(SizeOf(input.type), SizeOf(output.type))));
}

// Whether each line of the output lies on the same line of the input, and on no other.
bool SharesLines(const Resolved& fft, const Operand& input, const Operand& output) {
  if (!fft.is_real()) return input.layout == output.layout;
  const Layout& real = (IsComplex(input.type) ? output : input).layout;
  const Layout& bins = (IsComplex(input.type) ? input : output).layout;
  for (int axis = 0; axis < real.rank(); ++axis) {
    const bool same = axis == fft.axes.back()
                          ? real.stride(axis) == 1 && bins.stride(axis) == 1 &&
                                real.extent(axis) <= 2 * bins.extent(axis)
                          : real.axes[axis] == Axis{bins.extent(axis), 2 * bins.stride(axis)};
    if (!same) return false;
  }
  return !OverlapTest().MayOverlapItself(bins);
}

absl::Status PlanInPlace(const Fft& fft, const Resolved& resolved, const View& input_view,
                         const View& output_view, RecipeBuilder& recipe) {
  if (resolved.is_real() && (fft.input.planar || fft.output.planar)) {
    return Invalid("in_place", "a real transform in place cannot be planar");
  }
  KILN_ASSIGN_OR_RETURN(const int64_t distance, InPlaceDistance(fft, input_view, output_view));
  if (distance % SizeOf(input_view.type) != 0) {
    return Invalid("output.distance", "in place, it must be a whole number of input elements");
  }
  KILN_ASSIGN_OR_RETURN(const Operand input,
                        recipe.AddOperand("data", input_view, distance / SizeOf(input_view.type),
                                          fft.input.planar || fft.output.planar));
  KILN_ASSIGN_OR_RETURN(const Operand output, recipe.AddView(input, output_view));
  if (output.layout.Count() == 0) return absl::OkStatus();
  Planner planner(recipe, input.type);
  const Source source = FromMemory(input, false);
  const Sink sink = ToMemory(output);
  if (SharesLines(resolved, input, output)) {
    AddTransform(planner, resolved, source, sink, true);
    return absl::OkStatus();
  }
  const std::vector<int64_t> extents = WithBatch(resolved.input.shape);
  const Temporary copy = planner.Allocate(ComputeTypeOf(input.type), extents, source.strides);
  planner.Copy(extents, source, copy.sink());
  AddTransform(planner, resolved, FromMemory(copy.operand, true), sink, false);
  return absl::OkStatus();
}

}  // namespace

absl::Status PlanFft(const Fft& fft, RecipeBuilder& recipe) {
  if (fft.precision > Precision::kF16) return Invalid("precision", "no such precision");
  const Type real = fft.precision == Precision::kF32   ? Type::kF32
                    : fft.precision == Precision::kF64 ? Type::kF64
                                                       : Type::kF16;
  KILN_ASSIGN_OR_RETURN(const Resolved resolved, Resolve(fft, fft.shape, real, ""));
  Array input = fft.input;
  Array output = fft.output;
  if (!input.shape.empty()) {
    KILN_RETURN_IF_ERROR(CheckShape(resolved, input.shape, false, "input.shape"));
  }
  if (!output.shape.empty()) {
    KILN_RETURN_IF_ERROR(CheckShape(resolved, output.shape, true, "output.shape"));
  }
  if (fft.in_place) AddInPlaceDefaults(resolved, input, output);
  View input_view{.type = resolved.input.type, .access = Access::kRead};
  View output_view{.type = resolved.output.type, .access = Access::kWrite};
  KILN_ASSIGN_OR_RETURN(input_view.layout, Layout::Of(input, resolved.input.shape, "input"));
  KILN_ASSIGN_OR_RETURN(output_view.layout, Layout::Of(output, resolved.output.shape, "output"));
  KILN_RETURN_IF_ERROR(CheckFits(resolved.input.shape, input_view.type, "shape", recipe.device()));
  if (fft.in_place) return PlanInPlace(fft, resolved, input_view, output_view, recipe);

  KILN_ASSIGN_OR_RETURN(const Operand from,
                        recipe.AddOperand("input", input_view, input.distance, input.planar));
  KILN_ASSIGN_OR_RETURN(const Operand to,
                        recipe.AddOperand("output", output_view, output.distance, output.planar));
  if (to.layout.Count() == 0) return absl::OkStatus();
  Planner planner(recipe, real);
  AddTransform(planner, resolved, FromMemory(from, true), ToMemory(to), false);
  return absl::OkStatus();
}

absl::StatusOr<TypedShape> ResultOfStep(const Fft& fft, const TypedShape& input,
                                        std::string_view field) {
  KILN_ASSIGN_OR_RETURN(const Resolved resolved, ResolveStep(fft, input, field));
  return resolved.output;
}

absl::Status PlanStep(const Fft& fft, const FusedOperand& input, const FusedOperand& output,
                      RecipeBuilder& recipe) {
  const Type type = input.steps.empty() ? input.operand.type : input.steps.back().type;
  KILN_ASSIGN_OR_RETURN(const Resolved resolved,
                        ResolveStep(fft, {type, input.operand.layout.Shape()}, "fft"));
  KILN_RETURN_IF_ERROR(CheckFits(resolved.input.shape, type, "fft.shape", recipe.device()));
  if (output.operand.layout.Count() == 0) return absl::OkStatus();
  Planner planner(recipe, type);
  AddTransform(planner, resolved, FromMemory(input.operand, true, input.steps),
               ToMemory(output.operand, output.steps, resolved.output.type), false);
  return absl::OkStatus();
}

}  // namespace kiln::fft
