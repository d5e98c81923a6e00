#include "kernels/fft/plan.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "kernels/core/overlap.h"
#include "kernels/core/types.h"
#include "kernels/fft/resolved.h"

namespace kiln::fft {
namespace {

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
  } else {
    const std::vector<int64_t> extents = WithBatch(resolved.input.shape);
    const Temporary copy = planner.Allocate(ComputeTypeOf(input.type), extents, source.strides);
    planner.Copy(extents, source, copy.sink());
    AddTransform(planner, resolved, FromMemory(copy.operand, true), sink, false);
  }
  planner.Finish();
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
  planner.Finish();
  return absl::OkStatus();
}

absl::Status CheckSignalType(Type type) {
  if (type < Type::kBF16) return absl::OkStatus();
  return Invalid("type", "it must be f16, f32, f64, c32, c64 or c128");
}

}  // namespace kiln::fft
