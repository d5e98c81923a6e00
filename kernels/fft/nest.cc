#include "kernels/fft/nest.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/lines.h"
#include "kernels/fft/real_ports.h"
#include "kernels/fft/transforms.h"

namespace kiln::fft {
namespace {

// All passes of a chain get the few, large work-groups that the largest tile needs.
constexpr int64_t kLargeChainedTileBytes = int64_t{40} << 10;
constexpr double kLargeTileCost = 1.5;
// Mirror images on several axes cannot share their twiddles.
constexpr double kTwiddledImagesCost = 1.3;

}  // namespace

Nest::Nest(Planner& planner, const PassGeometry& whole, bool real, const Decomposition& way,
           SharedTables shared)
    : planner_(planner),
      whole_(whole),
      real_(real),
      axes_(whole.extents, way.factors),
      in_strides_(RegroupedStrides(whole.in_strides, axes_.in_parts)),
      shared_(shared),
      batch_first_(shared.spectrum_bytes >
                   planner.device().cache_bytes / (shared.at_ends ? 16 : 8)) {
  size_t end = 0;
  for (const int count : way.counts) {
    end += count;
    levels_.push_back({{axes_.places.begin() + end - count, axes_.places.begin() + end}, end - 1});
  }
  if (real) PutRealAxisLast(levels_[0].axes, axes_.extents, in_strides_);
  work_strides_ = planner.TemporaryStrides(WorkExtents(axes_.extents), in_strides_);
}

std::vector<int64_t> Nest::WorkExtents(std::vector<int64_t> extents) const {
  return real_ ? HalfExtents({.extents = std::move(extents), .axes = levels_[0].axes}) : extents;
}

PassGeometry Nest::Geometry(size_t level) const {
  const std::vector<int64_t> work = WorkExtents(axes_.extents);
  PassGeometry geometry{
      .extents = level == 0 ? axes_.extents : work,
      .axes = levels_[level].axes,
      .method = level + 1 == levels_.size() ? Method::kConvolution : Method::kDirect,
      .in_strides = level == 0 ? in_strides_ : work_strides_,
      .out_strides = work_strides_,
      .in_work = level == 0 ? whole_.in_work : 0,
      .out_work = axes_.IsSplit(levels_[level].last_factor) ? kStepWork : 0,
      .in_bytes = level == 0 ? whole_.in_bytes : 0,
      .chained = !batch_first_ && planner_.Chains(work, 2 * levels_.size() - 1)};
  if (level == 0 && whole_.in_filled) {
    geometry.in_filled = CeilDiv(*whole_.in_filled, axes_.in_parts[geometry.axes[0]].weight);
  }
  return geometry;
}

double Nest::LevelCost(size_t level) const {
  PassGeometry in = Geometry(level);
  if (in.method == Method::kConvolution) {
    int64_t tile_bytes = SizeOf(planner_.type());
    for (const int axis : in.axes) tile_bytes *= in.extents[axis];
    return planner_.Cost(in) *
           (in.chained && tile_bytes > kLargeChainedTileBytes ? kLargeTileCost : 1);
  }
  PassGeometry out = in;
  std::swap(out.in_filled, out.out_filled);
  std::swap(out.in_strides, out.out_strides);
  out.in_work = in.out_work;
  out.out_work = level == 0 ? whole_.out_work : 0;
  out.in_bytes = 0;
  out.out_bytes = level == 0 ? whole_.out_bytes : 0;
  if (level == 0) out.out_strides = RegroupedStrides(whole_.out_strides, axes_.in_parts);
  if (const int axis = in.axes.back(); level == 0 && real_ && IsPaired(in.extents[axis])) {
    out.extents[axis] = in.extents[axis] /= 2;
    in.in_strides[axis] *= 2;
    out.out_strides[axis] *= 2;
    in.in_bytes *= 2;
    out.out_bytes *= 2;
    in.has_epilogue = true;
    out.in_work = 2 * out.in_work + kJoinWork;
  }
  const bool twiddled_images =
      in.has_epilogue && in.axes.size() > 1 && axes_.IsSplit(levels_[0].last_factor);
  return (LinesCost(planner_, in, {}) + LinesCost(planner_, out, {})) *
         (twiddled_images ? kTwiddledImagesCost : 1);
}

double Nest::Cost(double bound) const {
  double cost = 0;
  for (size_t level = levels_.size(); level-- > 0;) {
    const double least = kLeastPassCost * planner_.CopyCost(ItemSize(WorkExtents(axes_.extents)));
    if (cost + 2 * least * static_cast<double>(level) >= bound) return kImpossible;
    cost += LevelCost(level);
  }
  return cost;
}

void Nest::AddLevel(size_t level, bool inverse, const std::vector<int64_t>& extents, Source source,
                    Sink sink, double scale) const {
  if (const size_t factor = levels_[level].last_factor; axes_.IsSplit(factor)) {
    if (inverse) source = Mapped(std::move(source), axes_.Twiddles(factor, true));
    if (!inverse) sink = Mapped(std::move(sink), axes_.Twiddles(factor, false));
  }
  if (level == 0 && real_) {
    return (inverse ? AddComplexToReal : AddRealToComplex)(planner_, {.extents = extents,
                                                                      .axes = levels_[0].axes,
                                                                      .inverse = inverse,
                                                                      .scale = scale,
                                                                      .source = std::move(source),
                                                                      .sink = std::move(sink)});
  }
  PassGeometry geometry = Geometry(level);
  geometry.extents = level == 0 ? extents : WorkExtents(extents);
  geometry.method = Method::kDirect;
  geometry.in_strides = source.strides;
  geometry.out_strides = sink.strides;
  if (inverse) std::swap(geometry.in_filled, geometry.out_filled);
  AddLines(planner_,
           {.geometry = std::move(geometry),
            .inverse = inverse,
            .source = std::move(source),
            .sink = Scaled(std::move(sink), scale),
            .batch_first = batch_first_ && shared_.at_ends && level == 0},
           {});
}

Temporary Nest::AddSpectrumOf(const Source& filter, const std::vector<int64_t>& extents,
                              double scale) const {
  const std::vector<int64_t> factored = FactoredAxes(extents, axes_.factors).extents;
  Temporary spectrum = planner_.Allocate(planner_.type(), WorkExtents(factored), in_strides_);
  for (size_t level = 0; level < levels_.size(); ++level) {
    AddLevel(level, false, factored,
             level == 0 ? Regrouped(filter, axes_.in_parts) : spectrum.source(), spectrum.sink(),
             level + 1 == levels_.size() ? scale : 1);
  }
  return spectrum;
}

Temporary Nest::AddReordered(const Source& all_bins, const std::vector<int64_t>& extents,
                             double scale) const {
  const std::vector<int64_t> work = WorkExtents(FactoredAxes(extents, axes_.factors).extents);
  Temporary spectrum = planner_.Allocate(planner_.type(), work, in_strides_);
  planner_.Copy(work, Regrouped(all_bins, axes_.out_parts), Scaled(spectrum.sink(), scale));
  return spectrum;
}

bool Nest::KeepsOrderOfBins(int halved) const {
  return axes_.extents == whole_.extents && (!real_ || levels_[0].axes.back() == halved);
}

void Nest::Add(const Source& source, const Source& spectrum, const Sink& sink, double scale) const {
  const Temporary work =
      planner_.Allocate(planner_.type(), WorkExtents(axes_.extents), in_strides_);
  const size_t innermost = levels_.size() - 1;
  for (size_t level = 0; level < innermost; ++level) {
    AddLevel(level, false, axes_.extents,
             level == 0 ? Regrouped(source, axes_.in_parts) : work.source(), work.sink(), 1);
  }
  planner_.Add({.geometry = Geometry(innermost),
                .source = work.source(),
                .spectrum = spectrum,
                .sink = work.sink(),
                .batch_first = batch_first_});
  for (size_t level = innermost; level-- > 0;) {
    AddLevel(level, true, axes_.extents, work.source(),
             level == 0 ? Regrouped(sink, axes_.in_parts) : work.sink(), level == 0 ? scale : 1);
  }
}

Source Broadcast(const Temporary& spectrum) {
  Operand operand = spectrum.operand;
  for (Axis& axis : operand.layout.axes) {
    if (axis.extent == 1) axis = {kMaxElements, 0};
  }
  return FromMemory(operand, true);
}

}  // namespace kiln::fft
