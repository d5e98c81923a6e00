// The short-time transform, as a transform of frames that overlap in memory.
#include <cmath>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/plan.h"
#include "kernels/fft/steps.h"

namespace kiln::fft {

absl::Status PlanStft(const Stft& stft, RecipeBuilder& recipe) {
  KILN_RETURN_IF_ERROR(CheckSignalType(stft.type));
  if (stft.result > Stft::Result::kPower) return Invalid("result", "no such result");
  const int64_t length = stft.length == 0 ? stft.frame : stft.length;
  for (const auto& [field, value] : {std::pair("samples", stft.samples),
                                     {"frame", stft.frame},
                                     {"hop", stft.hop},
                                     {"length", length}}) {
    if (value < 1 || value > kMaxElements) {
      return Invalid(field, "{} is not from 1 to {}", value, kMaxElements);
    }
  }
  if (stft.samples < stft.frame) {
    return Invalid("samples", "{} samples do not fill one frame of {}", stft.samples, stft.frame);
  }
  if (length < stft.frame) return Invalid("length", "{} is less than the frame", length);
  if (!std::isfinite(stft.scale)) return Invalid("scale", "it is not a finite number");
  const int64_t frames = (stft.samples - stft.frame) / stft.hop + 1;
  const bool real = !IsComplex(stft.type);
  KILN_ASSIGN_OR_RETURN(
      const Layout bins,
      Layout::Of({.shape = {frames, real ? length / 2 + 1 : length}}, {}, "output"));

  KILN_ASSIGN_OR_RETURN(
      Operand input,
      recipe.AddOperand("signal", {stft.type, {{{stft.samples, 1}}}, Access::kRead}, {}));
  input.layout = {{{frames, stft.hop}, {stft.frame, 1}}};
  std::vector<PointwiseStep> before;
  if (stft.windowed) {
    const Pointwise window{.op = Pointwise::Op::kMultiply,
                           .type = RealOf(stft.type),
                           .operand = {.shape = {stft.frame}}};
    KILN_ASSIGN_OR_RETURN(before.emplace_back(),
                          recipe.AddPointwise(window, stft.type, input.layout.Shape(), "window"));
  }
  const Fft fft{.shape = {frames, length},
                .axes = {1},
                .transform = real ? Transform::kRealToComplex : Transform::kComplex,
                .scale = stft.scale};
  FusedStep step;
  KILN_ASSIGN_OR_RETURN(step.fft, ResolveStep(fft, {stft.type, input.layout.Shape()}, "fft"));
  Type type = ComplexOf(stft.type);
  if (stft.result != Stft::Result::kComplex) {
    type = RealOf(type);
    const bool power = stft.result == Stft::Result::kPower;
    step.after.push_back(
        {.op = power ? Pointwise::Op::kPower : Pointwise::Op::kMagnitude, .type = type});
  }
  KILN_ASSIGN_OR_RETURN(const Operand output,
                        recipe.AddOperand("output", {type, bins, Access::kWrite}, {}));
  return PlanSteps(input, std::move(before), {&step, 1}, output, recipe);
}

}  // namespace kiln::fft
