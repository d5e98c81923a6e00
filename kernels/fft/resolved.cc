#include "kernels/fft/resolved.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/transforms.h"

namespace kiln::fft {
namespace {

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

}  // namespace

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

Task TaskOf(const Resolved& fft, Source source, Sink sink) {
  Task task{.extents = WithBatch(fft.shape),
            .inverse = fft.inverse,
            .scale = fft.scale,
            .source = std::move(source),
            .sink = std::move(sink)};
  for (const int axis : fft.axes) task.axes.push_back(axis + 1);
  return task;
}

void AddTransform(Planner& planner, const Resolved& fft, Source source, Sink sink, bool in_place) {
  Task task = TaskOf(fft, std::move(source), std::move(sink));
  task.in_place = in_place;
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
}

}  // namespace kiln::fft
