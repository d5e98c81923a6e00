#include "kernels/fft/transforms.h"

#include <optional>
#include <utility>

#include "kernels/fft/decomposition.h"
#include "kernels/fft/real_ports.h"

namespace kiln::fft {
namespace {

// An axis of length 1 is its own transform. The real axis stays, since it is named by its place.
void DropTrivialAxes(Task& task, bool real) {
  const int kept = real ? task.axes.back() : -1;
  std::erase_if(task.axes, [&](int axis) { return task.extents[axis] == 1 && axis != kept; });
}

// The complex transform of the pairs of a real task's even length.
Task HalfLengthTask(Task task) {
  task.extents[task.axes.back()] /= 2;
  DropTrivialAxes(task, false);
  return task;
}

// The fallback for lengths whose pairs do not fit a work-group however they are split.
void AddPairsThenSplit(Planner& planner, const Task& task, Task pairs) {
  const Temporary work = planner.Allocate(planner.type(), pairs.extents, task.sink.strides);
  pairs.sink = work.sink();
  pairs.scale = 1;
  pairs.in_place = false;
  AddComplex(planner, pairs);
  const Epilogue split = SplitPairs(Scaled(task.sink, task.scale), task.extents, task.axes);
  planner.Add({.geometry = {.extents = split.extents,
                            .in_strides = pairs.sink.strides,
                            .out_strides = task.sink.strides,
                            .has_epilogue = true},
               .source = work.source(),
               .epilogue = split});
}

// Transforms the other axes first, on half of the spectrum.
void AddComplexToRealByAxes(Planner& planner, Task task) {
  Task others = task;
  others.extents = HalfExtents(task);
  others.axes.pop_back();
  others.scale = 1;
  std::optional<Temporary> scratch;
  if (!task.in_place || !CanHold(task.source, planner.type(), others.extents)) {
    scratch = planner.Allocate(planner.type(), others.extents, task.source.strides);
    task.in_place = others.in_place = false;
  }
  const Operand work = scratch ? scratch->operand : *task.source.plain;
  others.sink = ToMemory(work);
  AddComplex(planner, others);
  task.axes = {task.axes.back()};
  task.source = FromMemory(work, false);
  AddComplexToReal(planner, task);
}

}  // namespace

void AddComplex(Planner& planner, Task task) {
  DropTrivialAxes(task, false);
  if (task.axes.empty()) {
    return planner.Copy(task.extents, task.source, Scaled(task.sink, task.scale));
  }
  AddDecomposed(planner, task, false, Decompose(planner, task, false));
}

void AddRealToComplex(Planner& planner, Task task) {
  const int axis = task.axes.back();
  if (task.extents[axis] <= 2) return AddComplex(planner, std::move(task));
  DropTrivialAxes(task, true);
  if (std::exchange(task.inverse, false)) task.sink = Mapped(task.sink, Conjugation());
  const Decomposition way = Decompose(planner, task, true);
  const double pass = planner.CopyCost(ItemSize(task.extents) / 2);
  if (task.extents[axis] % 2 == 0 && way.cost > 3 * pass) {
    Task pairs = HalfLengthTask(task);
    pairs.source = Paired(task.source, axis, planner.recipe());
    pairs.sink = {{.strides = planner.TemporaryStrides(pairs.extents, task.sink.strides)}};
    if (Decompose(planner, pairs, false).cost + pass < way.cost) {
      return AddPairsThenSplit(planner, task, pairs);
    }
  }
  AddDecomposed(planner, task, true, way);
}

void AddComplexToReal(Planner& planner, Task task) {
  DropTrivialAxes(task, true);
  if (!std::exchange(task.inverse, true)) task.source = Mapped(task.source, Conjugation());
  const int axis = task.axes.back();
  const bool paired = task.extents[axis] % 2 == 0;
  Task complex = paired ? HalfLengthTask(task) : task;
  DropTrivialAxes(complex, false);
  complex.source = (paired ? JoinPairs : WholeSpectrum)(task.source, task.extents, task.axes);
  if (paired) complex.sink = Paired(task.sink, axis, planner.recipe());
  // Either source reads mirrored lines, which in place only a single pass may do. An odd length
  // would have every pass carry the whole spectrum.
  if (task.axes.size() > 1 && (task.in_place || !paired) &&
      Decompose(planner, complex, false).counts.size() > 1) {
    return AddComplexToRealByAxes(planner, std::move(task));
  }
  AddComplex(planner, std::move(complex));
}

}  // namespace kiln::fft
