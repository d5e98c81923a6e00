#include "client/cpp/compaction.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <tuple>

#include "client/routines/storage.h"
#include "kernels/core/overlap.h"

namespace kiln::client {
namespace {

// An operand whose strides the problem can state anew.
struct Adjustable {
  int index = 0;
  // Of one item.
  Layout layout;
  // Unset: as the daemon describes it.
  std::optional<int64_t> distance;
  // Whether the dense form may keep the array's own order of axes.
  bool any_order = true;
  // Takes the new distance, and then the strides.
  std::function<void(const std::vector<int64_t>&)> adjust;
};

void AddArray(int index, Array& array, const v1::Description& uses,
              std::vector<Adjustable>& found) {
  const auto& shape = uses.operands(index).shape();
  Layout layout = Layout::Dense(std::span(shape.data(), shape.size()));
  if (!array.strides.empty() && std::ssize(array.strides) != layout.rank()) return;
  for (size_t axis = 0; axis < array.strides.size(); ++axis) {
    layout.axes[axis].stride = array.strides[axis];
  }
  found.push_back({index, layout, array.distance, true, [&array](const auto& strides) {
                     array.distance = strides.front();
                     array.strides.assign(strides.begin() + 1, strides.end());
                   }});
}

// In their order: the first operands, and the last.
std::vector<Adjustable> OfArrays(const std::vector<Array*>& arrays, const v1::Description& uses) {
  std::vector<Adjustable> found;
  if (std::ranges::any_of(arrays, &Array::planar)) return found;
  for (int i = 0; i < std::ssize(arrays); ++i) {
    AddArray(arrays[i] == arrays.back() ? uses.operands_size() - 1 : i, *arrays[i], uses, found);
  }
  return found;
}

std::vector<Adjustable> AdjustablesOf(Fft& fft, const v1::Description& uses) {
  if (!fft.in_place) return OfArrays({&fft.input, &fft.output}, uses);
  const auto sides = [](const Array& array) { return std::tie(array.strides, array.distance); };
  if (sides(fft.input) == sides(fft.output)) {
    fft.output.strides.clear();
    fft.output.distance.reset();
  }
  const bool one_form = fft.transform != Transform::kRealToComplex &&
                        fft.transform != Transform::kComplexToReal && fft.output.strides.empty() &&
                        !fft.output.distance && fft.input.shape.empty() && fft.output.shape.empty();
  return one_form && !fft.output.planar ? OfArrays({&fft.input}, uses) : std::vector<Adjustable>();
}

std::vector<Adjustable> AdjustablesOf(Convolution& convolution, const v1::Description& uses) {
  return OfArrays({&convolution.signal, &convolution.filter, &convolution.output}, uses);
}

std::vector<Adjustable> AdjustablesOf(Pipeline& pipeline, const v1::Description& uses) {
  return OfArrays({&pipeline.input, &pipeline.output}, uses);
}

std::vector<Adjustable> AdjustablesOf(Stft& /*stft*/, const v1::Description& /*uses*/) {
  return {};
}

void DropGaps(Blas& blas, std::string_view step_name) {
  if (step_name == "lda") blas.lda.reset();
  if (step_name == "ldb") blas.ldb.reset();
  if (step_name == "ldc") blas.ldc.reset();
  if (step_name == "incx") blas.incx = std::clamp<int64_t>(blas.incx, -1, 1);
  if (step_name == "incy") blas.incy = std::clamp<int64_t>(blas.incy, -1, 1);
  if (step_name == "incz") blas.incz = std::clamp<int64_t>(blas.incz, -1, 1);
}

std::vector<Adjustable> AdjustablesOf(Blas& blas, const v1::Description& /*uses*/) {
  std::vector<Adjustable> found;
  const BlasSignature signature = SignatureOf(blas);
  for (int index = 0; const BlasArray& array : signature.arrays) {
    const Lines lines = StoredLines(array, blas.order);
    int64_t* distance = index < std::ssize(blas.distances) ? &blas.distances[index] : nullptr;
    found.push_back({index++,
                     {{{lines.count, lines.pitch}, {lines.length, 1}}},
                     distance == nullptr ? std::nullopt : std::optional(*distance),
                     false,
                     [&blas, distance, name = array.step_name](const auto& strides) {
                       if (distance != nullptr) *distance = strides.front();
                       DropGaps(blas, name);
                     }});
  }
  return found;
}

// A host operand over the whole batch. The layout counts bytes, from address 0.
struct Placed {
  Layout layout;
  int64_t element_bytes = 1;
  bool written = false;
  const Adjustable* adjustable = nullptr;
};

// One whose layout is not known, or is not as the daemon describes it, is all of its bytes.
Placed Place(const ArrayRef& array, const v1::OperandUse& use, const Adjustable* adjustable,
             int64_t batch, int64_t described_offset) {
  const int64_t unit = SizeOf(static_cast<Type>(use.offset_type()));
  const int64_t origin = reinterpret_cast<int64_t>(array.host.data()) + array.offset * unit;
  const int64_t begin = origin + use.begin() - described_offset * unit;
  const int64_t bytes = use.end() - use.begin();
  Placed placed{{{{bytes, 1}}, begin}, 1, use.written()};
  if (adjustable == nullptr || !array.offsets.empty() || use.type() != use.offset_type())
    return placed;
  Layout layout = adjustable->layout;
  const int64_t spare = bytes / unit - layout.Footprint().size();
  const int64_t distance = batch == 1 ? 0 : adjustable->distance.value_or(spare / (batch - 1));
  layout.axes.insert(layout.axes.begin(), {batch, distance});
  for (Axis& axis : layout.axes) axis.stride = axis.extent == 1 ? 0 : axis.stride * unit;
  layout.offset = origin;
  if (layout.Footprint() != Range{begin, begin + bytes - unit + 1}) return placed;
  return {layout, unit, use.written(), adjustable};
}

// Gaps in an input cost only their share of the copies. Those in an output cost an upload too.
bool WorthPacking(const Placed& placed) {
  if (placed.adjustable == nullptr) return false;
  int64_t bytes = placed.element_bytes;
  for (const Axis& axis : placed.layout.axes) {
    if (axis.stride != 0 && __builtin_mul_overflow(bytes, axis.extent, &bytes)) return false;
  }
  const int64_t gaps = placed.layout.Footprint().size() + placed.element_bytes - 1 - bytes;
  return gaps > (placed.written ? 0 : bytes / 4);
}

bool OutputsMayOverlap(const std::vector<Placed>& all) {
  OverlapTest test;
  for (const Placed& output : all) {
    if (!output.written) continue;
    if (test.MayOverlapItself(output.layout)) return true;
    for (const Placed& other : all) {
      if (&other != &output && test.MayOverlap(output.layout, output.element_bytes, other.layout,
                                               other.element_bytes, 0)) {
        return true;
      }
    }
  }
  return false;
}

// Gives the operand its dense strides in the problem.
host::StridedArray Pack(const Placed& placed) {
  const std::vector<Axis>& axes = placed.layout.axes;
  std::vector<size_t> fastest_first(axes.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (placed.adjustable->any_order) {
    std::ranges::stable_sort(fastest_first, {}, [&](size_t i) { return std::abs(axes[i].stride); });
  }
  host::StridedArray array(reinterpret_cast<std::byte*>(placed.layout.offset),
                           placed.element_bytes);
  std::vector<int64_t> strides(axes.size());
  for (const size_t i : fastest_first) {
    const bool repeats = axes[i].stride == 0 && axes[i].extent > 1;
    strides[i] = repeats ? 0 : array.dense_bytes() / placed.element_bytes;
    if (axes[i].stride != 0) array.AddSlowerAxis(axes[i].extent, axes[i].stride);
  }
  if (axes.front().extent == 1) strides.front() = array.dense_bytes() / placed.element_bytes;
  placed.adjustable->adjust(strides);
  return array;
}

}  // namespace

std::optional<Compaction> Compact(const Problem& problem, const std::vector<ArrayRef>& operands,
                                  int64_t batch, const v1::Description& uses,
                                  int64_t described_offset) {
  Compaction result{problem};
  const std::vector<Adjustable> adjustables =
      std::visit([&](auto& each) { return AdjustablesOf(each, uses); }, result.problem);
  std::vector<Placed> all;
  for (int i = 0; i < std::ssize(operands); ++i) {
    const v1::OperandUse& use = uses.operands(i);
    if (operands[i].buffer || use.end() <= use.begin()) continue;
    const auto found = std::ranges::find(adjustables, i, &Adjustable::index);
    const Adjustable* adjustable = found == adjustables.end() ? nullptr : &*found;
    all.push_back(Place(operands[i], use, adjustable, batch, described_offset));
  }
  if (std::ranges::none_of(all, WorthPacking) || OutputsMayOverlap(all)) return std::nullopt;
  result.packed.resize(operands.size());
  for (const Placed& placed : all) {
    if (WorthPacking(placed)) result.packed[placed.adjustable->index] = Pack(placed);
  }
  return result;
}

}  // namespace kiln::client
