// Validates a convolution or correlation, and declares its operands.
#include <fmt/format.h>

#include <algorithm>

#include "kernels/core/types.h"
#include "kernels/fft/filtering.h"
#include "kernels/fft/plan.h"

namespace kiln::fft {
namespace {

using Mode = Convolution::Mode;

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

Filtering FilteringOf(const Convolution& problem, const Operand& signal, const Operand& filter,
                      const Operand& output) {
  Filtering filtering{.task = {.extents = {kAnyBatch},
                               .source = FromMemory(signal, true),
                               .sink = ToMemory(output)},
                      .filter = FilterIn(filter, problem.filter_is_spectrum),
                      .real = !IsComplex(problem.type),
                      .correlate = problem.correlate};
  for (int axis = 0; axis < signal.layout.rank(); ++axis) {
    const int64_t n = signal.layout.extent(axis);
    const int64_t taps = filter.layout.extent(axis);
    filtering.task.extents.push_back(n);
    if (taps == 1 && !problem.filter_is_spectrum) continue;
    filtering.task.axes.push_back(axis + 1);
    if (problem.mode != Mode::kCircular) filtering.kept.push_back(KeptRange(problem.mode, n, taps));
  }
  return filtering;
}

}  // namespace

absl::Status PlanConvolution(const Convolution& problem, RecipeBuilder& recipe) {
  KILN_RETURN_IF_ERROR(CheckSignalType(problem.type));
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
  Planner planner(recipe, problem.type);
  KILN_RETURN_IF_ERROR(AddFiltering(planner, FilteringOf(problem, from, taps, to), "signal.shape"));
  planner.Finish();
  return absl::OkStatus();
}

}  // namespace kiln::fft
