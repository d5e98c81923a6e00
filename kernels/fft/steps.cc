#include "kernels/fft/steps.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/chain.h"
#include "kernels/fft/filtering.h"
#include "kernels/fft/numbers.h"
#include "kernels/fft/tiling.h"

namespace kiln::fft {
namespace {

using Steps = std::span<const FusedStep>;

Type ResultType(const FusedStep& step) {
  return step.after.empty() ? step.fft.output.type : step.after.back().type;
}

// Whether the steps begin with a transform, one multiplication, and the transform's inverse.
bool StartsWithConvolution(Steps steps) {
  if (steps.size() < 2 || steps[0].after.size() != 1) return false;
  const Resolved& there = steps[0].fft;
  const Resolved& back = steps[1].fft;
  const Pointwise::Op op = steps[0].after[0].op;
  const bool undoes =
      there.transform == Transform::kRealToComplex
          ? back.transform == Transform::kComplexToReal && there.axes.back() == back.axes.back()
          : there.transform == Transform::kComplex && back.transform == Transform::kComplex;
  return undoes && !there.inverse && back.inverse && there.shape == back.shape &&
         there.output.shape == back.input.shape &&
         std::ranges::is_permutation(there.axes, back.axes) &&
         (op == Pointwise::Op::kMultiply || op == Pointwise::Op::kMultiplyConjugate);
}

// The first steps that become one transform or one convolution.
Steps FirstUnit(Steps steps) { return steps.first(StartsWithConvolution(steps) ? 2 : 1); }

bool TakesOnePass(const Resolved& fft, const Planner& planner) {
  int64_t points = 1;
  for (const int axis : fft.axes) points *= fft.shape[axis];
  return (fft.transform < Transform::kDct1 || fft.axes.size() == 1) &&
         points <= TileCapacity(planner.device(), planner.type()) / 3 &&
         (fft.axes.size() == 1 ||
          IsSmooth(points, LargestRadixPrime(planner.device(), planner.type())));
}

absl::Status AddUnit(Planner& planner, Steps unit, Source source, const Operand& result) {
  const Resolved& first = unit.front().fft;
  const Resolved& last = unit.back().fft;
  KILN_RETURN_IF_ERROR(
      CheckFits(first.input.shape, first.input.type, "fft.shape", planner.device()));
  if (result.layout.Count() == 0) return absl::OkStatus();
  Sink sink = ToMemory(result, unit.back().after, last.output.type);
  if (unit.size() == 1) {
    AddTransform(planner, first, std::move(source), std::move(sink), false);
    return absl::OkStatus();
  }
  const PointwiseStep& product = unit.front().after.front();
  Filtering filtering{.task = TaskOf(first, std::move(source), std::move(sink)),
                      .filter = FilterIn(*product.operand, true),
                      .real = first.is_real(),
                      .correlate = product.op == Pointwise::Op::kMultiplyConjugate};
  filtering.task.scale *= last.scale;
  for (const int axis : first.axes) filtering.task.scale *= static_cast<double>(first.shape[axis]);
  return AddFiltering(planner, std::move(filtering), "fft.shape");
}

}  // namespace

absl::Status PlanSteps(const Operand& input, std::vector<PointwiseStep> before, Steps steps,
                       const Operand& output, RecipeBuilder& recipe) {
  Source source = FromMemory(input, true, std::move(before));
  while (!steps.empty()) {
    // Passes of one planner can run as a chain, so it takes as many steps as that allows.
    Planner planner(recipe, steps.front().fft.input.type);
    Temporary held;
    for (size_t passes = 1; passes == 1 || held.lease; ++passes) {
      const Steps unit = FirstUnit(steps);
      steps = steps.subspan(unit.size());
      const Type type = ResultType(unit.back());
      const std::vector<int64_t>& shape = unit.back().fft.output.shape;
      Temporary result{output};
      if (!steps.empty()) {
        const Resolved& next = steps.front().fft;
        const bool joins = passes < Chain::kMaxLinks &&
                           IsDouble(next.input.type) == IsDouble(planner.type()) &&
                           Layout::Dense(shape).Count() > 0 &&
                           TakesOnePass(unit.front().fft, planner) && TakesOnePass(next, planner);
        result = joins ? planner.Allocate(type, WithBatch(shape), source.strides)
                       : Temporary{AddIntermediate(type, Layout::Dense(shape), recipe)};
      }
      KILN_RETURN_IF_ERROR(AddUnit(planner, unit, std::move(source), result.operand));
      source = FromMemory(result.operand, true);
      held = std::move(result);
    }
    planner.Finish();
  }
  return absl::OkStatus();
}

Operand AddIntermediate(Type type, Layout layout, RecipeBuilder& recipe) {
  // A step reads one and writes another.
  recipe.LimitSlice(kMaxScratchBytes / 2 /
                    std::max<int64_t>(layout.Footprint().end * SizeOf(type), 1));
  return recipe.AddTemporary(type, std::move(layout));
}

}  // namespace kiln::fft
