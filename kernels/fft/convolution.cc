// Convolution, correlation and the short-time transform.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/numbers.h"
#include "kernels/fft/plan.h"
#include "kernels/fft/real_ports.h"
#include "kernels/fft/tiling.h"
#include "kernels/fft/transforms.h"

namespace kiln::fft {
namespace {

using Mode = Convolution::Mode;

absl::Status CheckType(Type type) {
  if (type < Type::kBF16) return absl::OkStatus();
  return Invalid("type", "it must be f16, f32, f64, c32, c64 or c128");
}

// The part of the full convolution that a mode keeps on one axis.
Range KeptRange(Mode mode, int64_t signal, int64_t filter) {
  switch (mode) {
    case Mode::kFull:
      return {0, signal + filter - 1};
    case Mode::kSame:
      return {(filter - 1) / 2, (filter - 1) / 2 + signal};
    case Mode::kValid:
      return {std::min(signal, filter) - 1, std::max(signal, filter)};
    default:
      return {0, signal};
  }
}

// An even length, so that real data can go in pairs.
int64_t PaddedLength(const Planner& planner, int64_t least) {
  for (const int64_t length : FastLengths(least, 4, planner.device(), planner.type())) {
    if (length % 2 == 0) return length;
  }
  const int64_t step = least > 4096 ? 256 : 2;
  return step * SmoothNumbers(CeilDiv(least, step), 2 * CeilDiv(least, step), 7).front();
}

// Leaves out the elements before `begin`, and numbers the rest from 0.
PointMap Window(int axis, Range range) {
  return [=](Code&, const Point& point) {
    const Index i = point.at[axis] - range.begin;
    return point.With(axis, i).WhereAtLeast(i, 0).WhereBelow(i, range.size());
  };
}

// Overlap-save: a long signal under a short filter becomes overlapping blocks, on a new last axis,
// that each fit one work-group. Two blocks of a real signal make one complex block.
bool CutIntoBlocks(Planner& planner, Task& task, int64_t taps, Range kept, bool real) {
  const int axis = task.axes[0];
  const auto largest = static_cast<int64_t>(
      std::bit_floor<uint64_t>(TileCapacity(planner.device(), planner.type())));
  // Blocks that fill a compute unit are slower, so only long filters get them.
  const int64_t block = std::min(std::max<int64_t>(std::bit_ceil<uint64_t>(6 * taps), 256),
                                 6 * taps > largest ? largest : largest / 2);
  if (4 * taps > 3 * block || task.extents[axis] <= 2 * block) return false;
  const int64_t hop = block - taps + 1;
  std::vector<AxisPart> parts = SameAxes(task.extents.size());
  parts.push_back({axis, hop});
  const Range signal{taps - 1 - kept.begin, kMaxElements};
  task.source = Regrouped(Moved(task.source, Window(axis, signal)), parts);
  task.sink = Moved(Regrouped(task.sink, parts), Window(axis, {taps - 1, block}));
  task.extents[axis] = block;
  task.extents.push_back(CeilDiv(kept.size(), hop * (real ? 2 : 1)));
  if (real) {
    const int blocks = static_cast<int>(parts.size()) - 1;
    task.source = Paired(task.source, blocks, planner.recipe());
    task.sink = Paired(task.sink, blocks, planner.recipe());
  }
  return true;
}

absl::Status CheckFilter(const Convolution& problem, const Layout& signal, const Layout& filter,
                         const std::vector<int64_t>& implied) {
  if (filter.rank() != signal.rank()) {
    return Invalid("filter.shape", "it has {} axes, and the signal has {}", filter.rank(),
                   signal.rank());
  }
  if (filter.Count() == 0) return Invalid("filter.shape", "the filter is empty");
  bool longer = false;
  bool shorter = false;
  for (int axis = 0; axis < signal.rank(); ++axis) {
    if (problem.filter_is_spectrum && filter.extent(axis) != implied[axis]) {
      return Invalid("filter.shape", "axis {} has {} bins, and the signal's spectrum has {}", axis,
                     filter.extent(axis), implied[axis]);
    }
    longer |= filter.extent(axis) > signal.extent(axis);
    shorter |= filter.extent(axis) < signal.extent(axis);
  }
  if (longer && problem.mode == Mode::kCircular) {
    return Invalid("filter.shape", "a circular filter cannot be longer than the signal");
  }
  if (longer && shorter && problem.mode == Mode::kValid) {
    return Invalid("filter.shape", "for valid, signal or filter must be the larger on every axis");
  }
  return absl::OkStatus();
}

absl::Status AddFiltering(const Convolution& problem, const Operand& signal, Operand filter,
                          const Operand& output, RecipeBuilder& recipe) {
  Planner planner(recipe, problem.type);
  const bool circular = problem.mode == Mode::kCircular;
  bool real = !IsComplex(problem.type);
  Task task{.extents = {kAnyBatch}, .source = FromMemory(signal, true), .sink = ToMemory(output)};
  std::vector<Range> kept(1);
  for (int axis = 0; axis < signal.layout.rank(); ++axis) {
    const int64_t n = signal.layout.extent(axis);
    const int64_t taps = filter.layout.extent(axis);
    const Range& range = kept.emplace_back(KeptRange(problem.mode, n, taps));
    // What wraps round may fall on the part that is not kept.
    const int64_t least = std::max({range.end, n + taps - 1 - range.begin, n, taps});
    task.extents.push_back(circular || taps == 1 ? n : PaddedLength(planner, least));
    if (taps > 1 || problem.filter_is_spectrum) task.axes.push_back(axis + 1);
    if (problem.correlate && !circular) filter.layout = filter.layout.Reversed(axis);
  }
  real = real && !task.axes.empty();
  const bool blocks = !circular && task.axes.size() == 1 &&
                      CutIntoBlocks(planner, task, filter.layout.extent(task.axes[0] - 1),
                                    kept[task.axes[0]], real);
  real = real && !blocks;
  for (const int axis : task.axes) {
    if (!blocks && kept[axis].begin > 0) task.sink = Moved(task.sink, Window(axis, kept[axis]));
  }
  KILN_RETURN_IF_ERROR(CheckFits({task.extents.begin() + 1, task.extents.end()}, problem.type,
                                 "signal.shape", recipe.device()));

  Source spectrum = FromMemory(filter, true);
  std::optional<Temporary> transformed;
  if (!problem.filter_is_spectrum) {
    std::vector<int64_t> extents(task.extents.size(), 1);
    if (filter.distance != 0 || filter.listed) extents[0] = kAnyBatch;
    for (const int axis : task.axes) extents[axis] = task.extents[axis];
    if (problem.correlate && !circular) spectrum = Mapped(spectrum, Conjugation());
    if (blocks) spectrum.strides.push_back(spectrum.strides[0]);
    transformed = AddFilterSpectrum(planner, task, spectrum, extents, real);
    spectrum = FromMemory(transformed->operand, true);
  }
  if (problem.correlate && circular) spectrum = Mapped(spectrum, Conjugation());
  AddConvolution(planner, std::move(task), spectrum, real);
  planner.Finish();
  return absl::OkStatus();
}

}  // namespace

absl::Status PlanConvolution(const Convolution& problem, RecipeBuilder& recipe) {
  KILN_RETURN_IF_ERROR(CheckType(problem.type));
  if (problem.mode > Mode::kCircular) return Invalid("mode", "no such mode");
  if (problem.filter_is_spectrum && problem.mode != Mode::kCircular) {
    return Invalid("filter_is_spectrum", "it needs the circular mode");
  }
  if (problem.signal.shape.empty()) return Invalid("signal.shape", "it is required");
  if (problem.filter.shape.empty() && problem.mode != Mode::kCircular) {
    return Invalid("filter.shape", "it is required, except in the circular mode");
  }
  KILN_ASSIGN_OR_RETURN(const Layout signal, Layout::Of(problem.signal, {}, "signal"));
  if (signal.Count() == 0) return Invalid("signal.shape", "the signal is empty");
  std::vector<int64_t> shape = signal.Shape();
  if (problem.filter_is_spectrum && !IsComplex(problem.type)) shape.back() = shape.back() / 2 + 1;
  KILN_ASSIGN_OR_RETURN(const Layout filter, Layout::Of(problem.filter, shape, "filter"));
  KILN_RETURN_IF_ERROR(CheckFilter(problem, signal, filter, shape));
  for (int axis = 0; axis < signal.rank(); ++axis) {
    shape[axis] = KeptRange(problem.mode, signal.extent(axis), filter.extent(axis)).size();
  }
  KILN_ASSIGN_OR_RETURN(const Layout output, Layout::Of(problem.output, shape, "output"));
  if (output.Shape() != shape) {
    return Invalid("output.shape", "the result has the shape {}", fmt::join(shape, "x"));
  }
  const Type filter_type = problem.filter_is_spectrum ? ComplexOf(problem.type) : problem.type;
  KILN_ASSIGN_OR_RETURN(const Operand from,
                        recipe.AddOperand("signal", {problem.type, signal, Access::kRead},
                                          problem.signal.distance, problem.signal.planar));
  KILN_ASSIGN_OR_RETURN(
      const Operand taps,
      recipe.AddOperand("filter", {filter_type, filter, Access::kRead},
                        problem.filter.distance.value_or(0), problem.filter.planar));
  KILN_ASSIGN_OR_RETURN(const Operand to,
                        recipe.AddOperand("output", {problem.type, output, Access::kWrite},
                                          problem.output.distance, problem.output.planar));
  return AddFiltering(problem, from, taps, to, recipe);
}

absl::Status PlanStft(const Stft& stft, RecipeBuilder& recipe) {
  KILN_RETURN_IF_ERROR(CheckType(stft.type));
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

  FusedOperand input;
  KILN_ASSIGN_OR_RETURN(
      input.operand,
      recipe.AddOperand("signal", {stft.type, {{{stft.samples, 1}}}, Access::kRead}, {}));
  input.operand.layout = {{{frames, stft.hop}, {stft.frame, 1}}};
  if (stft.windowed) {
    const Pointwise window{.op = Pointwise::Op::kMultiply,
                           .type = RealOf(stft.type),
                           .operand = {.shape = {stft.frame}}};
    KILN_ASSIGN_OR_RETURN(
        input.steps.emplace_back(),
        recipe.AddPointwise(window, stft.type, input.operand.layout.Shape(), "window"));
  }
  FusedOperand output;
  Type type = ComplexOf(stft.type);
  if (stft.result != Stft::Result::kComplex) {
    type = RealOf(type);
    const bool power = stft.result == Stft::Result::kPower;
    output.steps.push_back(
        {.op = power ? Pointwise::Op::kPower : Pointwise::Op::kMagnitude, .type = type});
  }
  KILN_ASSIGN_OR_RETURN(output.operand,
                        recipe.AddOperand("output", {type, bins, Access::kWrite}, {}));
  return PlanStep({.shape = {frames, length},
                   .axes = {1},
                   .transform = real ? Transform::kRealToComplex : Transform::kComplex,
                   .scale = stft.scale},
                  input, output, recipe);
}

}  // namespace kiln::fft
