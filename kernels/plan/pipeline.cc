#include "kernels/plan/pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/blas/plan.h"
#include "kernels/core/types.h"
#include "kernels/fft/steps.h"
#include "kernels/gemm/matmul.h"

namespace kiln {
namespace {

using fft::TypedShape;
using Steps = std::vector<PointwiseStep>;

struct Contraction {
  // Contracted axis first.
  Operand matrix;
  // The value's axis that the matrix works on.
  int axis = 0;
};

// Transforms in a row, a product, or with neither a plain map.
struct Stage {
  Steps before;
  std::vector<fft::FusedStep> transforms;
  std::optional<Contraction> product;
  // Of a product or a map.
  Steps after;
  TypedShape result;
};

absl::StatusOr<Contraction> AddContraction(const Product& step, TypedShape& value,
                                           const std::string& field, RecipeBuilder& recipe) {
  const int rank = static_cast<int>(value.shape.size());
  if (rank == 0) return Invalid(field, "a product needs an array with at least one axis");
  if (step.matrix.shape.size() != 2) return Invalid(field, "the matrix needs a shape of two axes");
  if (step.matrix.planar) return Invalid(field, "the matrix cannot be planar");
  if (value.type == Type::kC32) return Invalid(field, "a product cannot take c32");
  KILN_ASSIGN_OR_RETURN(Layout layout, Layout::Of(step.matrix, {}, field));
  KILN_ASSIGN_OR_RETURN(const Operand given,
                        recipe.AddOperand(field, {value.type, std::move(layout), Access::kRead},
                                          step.matrix.distance.value_or(0)));
  const Contraction product{step.matrix_on_left ? given.Transposed() : given,
                            step.matrix_on_left ? std::max(rank - 2, 0) : rank - 1};
  if (product.matrix.layout.extent(0) != value.shape[product.axis]) {
    return Invalid(field, "a matrix of shape [{}] does not fit an array of shape [{}]",
                   fmt::join(step.matrix.shape, ", "), fmt::join(value.shape, ", "));
  }
  value.shape[product.axis] = product.matrix.layout.extent(1);
  KILN_RETURN_IF_ERROR(Layout::Of({}, value.shape, field).status());
  return product;
}

// Declares the steps' operands in order, and groups the steps into passes.
absl::StatusOr<std::vector<Stage>> StagesOf(const Pipeline& pipeline, TypedShape value,
                                            RecipeBuilder& recipe) {
  std::vector<Stage> stages = {{.result = value}};
  for (size_t i = 0; i < pipeline.steps.size(); ++i) {
    const std::string field = fmt::format("steps[{}]", i);
    if (const auto* pointwise = std::get_if<Pointwise>(&pipeline.steps[i])) {
      KILN_ASSIGN_OR_RETURN(PointwiseStep step,
                            recipe.AddPointwise(*pointwise, value.type, value.shape, field));
      value.type = step.type;
      Stage& last = stages.back();
      (last.transforms.empty() ? last.after : last.transforms.back().after)
          .push_back(std::move(step));
    } else if (const auto* transform = std::get_if<Fft>(&pipeline.steps[i])) {
      KILN_ASSIGN_OR_RETURN(fft::Resolved resolved, fft::ResolveStep(*transform, value, field));
      value = resolved.output;
      if (stages.back().transforms.empty()) stages.emplace_back();
      stages.back().transforms.push_back({std::move(resolved)});
    } else {
      KILN_ASSIGN_OR_RETURN(
          auto product, AddContraction(std::get<Product>(pipeline.steps[i]), value, field, recipe));
      stages.push_back({.product = std::move(product)});
    }
    stages.back().result = value;
  }
  if (stages.size() > 1 && (!stages[1].transforms.empty() || stages[0].after.empty())) {
    stages[1].before = std::move(stages[0].after);
    stages.erase(stages.begin());
  }
  return stages;
}

// Dense, in an order in which all axes but `axis` merge into one.
Layout LayoutForProduct(std::vector<int64_t> shape, int axis) {
  if (axis + 1 == std::ssize(shape)) return Layout::Dense(shape);
  std::rotate(shape.begin(), shape.begin() + axis, shape.begin() + axis + 1);
  Layout layout = Layout::Dense(shape);
  std::rotate(layout.axes.begin(), layout.axes.begin() + 1, layout.axes.begin() + axis + 1);
  return layout;
}

// The operand as a matrix of {all other axes, `axis`}, if its strides allow.
std::optional<Operand> AsMatrix(const Operand& operand, int axis) {
  Layout layout = operand.layout;
  layout.axes.erase(layout.axes.begin() + axis);
  const std::array<Layout*, 1> merged = {&layout};
  MergeAxes(merged);
  if (layout.rank() > 1 || operand.imaginary) return std::nullopt;
  layout.axes.resize(1);
  layout.axes.push_back(operand.layout.axes[axis]);
  return operand.WithLayout(std::move(layout));
}

// The steps as GEMM's epilogue, if they keep the type and their operands are matrices too.
std::optional<Steps> AsEpilogue(Steps steps, Type type, int axis) {
  for (PointwiseStep& step : steps) {
    if (step.type != type) return std::nullopt;
    if (!step.operand) continue;
    step.operand = AsMatrix(*step.operand, axis);
    if (!step.operand) return std::nullopt;
  }
  return steps;
}

absl::Status PlanProduct(const Stage& stage, Operand input, const Operand& output,
                         RecipeBuilder& recipe) {
  const int axis = stage.product->axis;
  const auto temporary_like = [&](const Operand& operand) {
    return fft::AddIntermediate(input.type, LayoutForProduct(operand.layout.Shape(), axis), recipe);
  };
  if (!AsMatrix(input, axis)) {
    const Operand packed = temporary_like(input);
    blas::PlanPointwise(input, {}, packed, recipe);
    input = packed;
  }
  const std::optional<Steps> epilogue = AsEpilogue(stage.after, input.type, axis);
  const bool direct = epilogue && AsMatrix(output, axis);
  const Operand product = direct ? output : temporary_like(output);
  KILN_RETURN_IF_ERROR(gemm::PlanMatmul({.a = *AsMatrix(input, axis),
                                         .b = stage.product->matrix,
                                         .c = *AsMatrix(product, axis),
                                         .epilogue = direct ? *epilogue : Steps()},
                                        recipe));
  if (!direct) blas::PlanPointwise(product, stage.after, output, recipe);
  return absl::OkStatus();
}

absl::Status PlanStage(const Stage& stage, const Operand& input, const Operand& output,
                       RecipeBuilder& recipe) {
  if (output.layout.Count() == 0) return absl::OkStatus();
  if (stage.product) return PlanProduct(stage, input, output, recipe);
  if (!stage.transforms.empty()) {
    return fft::PlanSteps(input, stage.before, stage.transforms, output, recipe);
  }
  blas::PlanPointwise(input, stage.after, output, recipe);
  return absl::OkStatus();
}

absl::StatusOr<Operand> AddArray(const Array& array, const TypedShape& value, Access access,
                                 const std::string& name, RecipeBuilder& recipe) {
  KILN_ASSIGN_OR_RETURN(Layout layout, Layout::Of(array, value.shape, name));
  if (layout.Shape() != value.shape) {
    return Invalid(name, "shape [{}] is not the steps' result, [{}]", fmt::join(array.shape, ", "),
                   fmt::join(value.shape, ", "));
  }
  return recipe.AddOperand(name, {value.type, std::move(layout), access}, array.distance,
                           array.planar);
}

}  // namespace

absl::Status PlanPipeline(const Pipeline& pipeline, RecipeBuilder& recipe) {
  if (pipeline.steps.size() > kMaxSteps) return Invalid("steps", "more than {}", kMaxSteps);
  if (pipeline.input.shape.empty()) return Invalid("input", "it needs a shape");
  if (pipeline.type == Type::kI64) return Invalid("type", "i64 is a type for indices only");
  const TypedShape given{pipeline.type, pipeline.input.shape};
  KILN_ASSIGN_OR_RETURN(Operand value,
                        AddArray(pipeline.input, given, Access::kRead, "input", recipe));
  KILN_ASSIGN_OR_RETURN(const std::vector<Stage> stages, StagesOf(pipeline, given, recipe));
  KILN_ASSIGN_OR_RETURN(const Operand output, AddArray(pipeline.output, stages.back().result,
                                                       Access::kWrite, "output", recipe));
  for (size_t i = 0; i + 1 < stages.size(); ++i) {
    const auto& [type, shape] = stages[i].result;
    const std::optional<Contraction>& next = stages[i + 1].product;
    const Operand result = fft::AddIntermediate(
        type, next ? LayoutForProduct(shape, next->axis) : Layout::Dense(shape), recipe);
    KILN_RETURN_IF_ERROR(PlanStage(stages[i], value, result, recipe));
    value = result;
  }
  return PlanStage(stages.back(), value, output, recipe);
}

}  // namespace kiln
