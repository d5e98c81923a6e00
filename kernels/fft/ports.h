// Where a kernel's elements come from and go to. Wrapping one port in another fuses a step into
// the kernel's loads or stores.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "kernels/core/operand.h"
#include "kernels/fft/code.h"

namespace kiln::fft {

// Placement::work of a multiplication by a table's entry.
inline constexpr int kStepWork = 6;

// What the planner knows of the memory behind a port.
struct Placement {
  // Bytes between neighbours on each axis of a Point, without sign. They steer speed only.
  std::vector<int64_t> strides;
  // Set while the port is nothing but this operand.
  std::optional<Operand> plain;
  // No kernel of the plan writes the memory while another reads it.
  bool read_only = false;
  // About how many instructions the fused steps add for each element. It steers speed only.
  int work = 0;
  // How much memory stands behind each element, or 0 for one of the kernel's type. Likewise.
  int bytes = 0;
};

struct Source : Placement {
  std::function<Value(Code&, const Point&)> load;
};

struct Sink : Placement {
  std::function<void(Code&, const Point&, const Value&)> store;
};

// Axis i of the operand is axis i + 1 of a Point. Past its extents, loads give zero and stores do
// nothing. A real operand takes the real part. `value_type` is what a sink's steps start from.
Source FromMemory(const Operand& operand, bool read_only, std::vector<PointwiseStep> steps = {});
Sink ToMemory(const Operand& operand, std::vector<PointwiseStep> steps = {},
              std::optional<Type> value_type = {});

// Entry sum(at[axis] * weights[axis]) of a table of complex numbers.
Source FromTable(std::string stem, Table table, std::vector<int64_t> weights);

// For a port whose elements each stand for so many of another.
Placement Spanning(Placement other, double elements);
// A port with the strides of `like` that runs the given function, which adds `work`.
Source Derive(const Placement& like, std::function<Value(Code&, const Point&)> load,
              int work = kStepWork);
Sink DeriveSink(const Placement& like, std::function<void(Code&, const Point&, const Value&)> store,
                int work = kStepWork);

// A linear function of one element.
using ElementMap = std::function<Value(Code&, const Point&, const Value&)>;
Source Mapped(Source source, ElementMap map);
Sink Mapped(Sink sink, ElementMap map);
ElementMap Conjugation();
// `factors` is not read where the element is known to be zero.
ElementMap MultiplicationBy(Source factors);
Sink Scaled(Sink sink, double factor);

// A change of coordinates, from those of the new port to those of the old one.
using PointMap = std::function<Point(Code&, const Point&)>;
Source Moved(Source source, PointMap map);
Sink Moved(Sink sink, PointMap map);
// Leaves out the elements before the range, and numbers the rest from 0.
PointMap Window(int axis, Range range);
PointMap Reversal(int axis, int64_t length);
// Keeps the first `count` elements of an axis.
PointMap Prefix(int axis, int64_t count);

// New axis i adds its coordinate times `weight` to the old axis `axis`.
struct AxisPart {
  int axis = 0;
  int64_t weight = 1;
  bool operator==(const AxisPart&) const = default;
};
Source Regrouped(Source source, const std::vector<AxisPart>& parts);
Sink Regrouped(Sink sink, const std::vector<AxisPart>& parts);
std::vector<int64_t> RegroupedStrides(const std::vector<int64_t>& old,
                                      const std::vector<AxisPart>& parts);
// The parts that leave `rank` axes as they are.
std::vector<AxisPart> SameAxes(size_t rank);

}  // namespace kiln::fft
