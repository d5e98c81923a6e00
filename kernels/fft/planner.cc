#include "kernels/fft/planner.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/core/types.h"
#include "kernels/fft/chain.h"
#include "kernels/fft/cost.h"

namespace kiln::fft {
namespace {

// Rows at least this long are padded to a multiple of kRowAlignment elements.
constexpr int64_t kLongRow = 64;
constexpr int64_t kRowAlignment = 4;
// The passes of a chain cannot each have their best group size.
constexpr double kSharingCost = 1.06;

}  // namespace

std::vector<int64_t> HalfExtents(const Task& task) {
  std::vector<int64_t> extents = task.extents;
  extents[task.axes.back()] = extents[task.axes.back()] / 2 + 1;
  return extents;
}

Layout PackedLayout(const std::vector<int64_t>& extents, const std::vector<int64_t>& strides) {
  std::vector<int> order(extents.size() - 1);
  std::iota(order.rbegin(), order.rend(), 1);
  std::ranges::stable_sort(order, {}, [&](int axis) { return strides[axis]; });
  Layout layout{.axes = std::vector<Axis>(order.size())};
  int64_t span = 1;
  for (const int axis : order) {
    layout.axes[axis - 1] = {extents[axis], span};
    span *= extents[axis];
    if (span >= kLongRow) span = RoundUp(span, kRowAlignment);
  }
  return layout;
}

bool CanHold(const Placement& port, Type type, const std::vector<int64_t>& extents) {
  if (!port.plain || port.plain->type != type || port.read_only) return false;
  const Layout& layout = port.plain->layout;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.extent(axis) < extents[axis + 1]) return false;
  }
  return true;
}

absl::Status CheckFits(const std::vector<int64_t>& shape, Type type, std::string_view field,
                       const DeviceSpec& device) {
  auto bytes = static_cast<double>(SizeOf(type));
  for (const int64_t extent : shape) bytes *= static_cast<double>(extent);
  if (bytes <= static_cast<double>(device.max_allocation_bytes)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("{}: the transform needs {:.0f} bytes, and the largest allocation on {} is {}",
                  field, bytes, device.name, device.max_allocation_bytes));
}

Planner::Planner(RecipeBuilder& recipe, Type type)
    : recipe_(recipe), type_(ComputeTypeOf(ComplexOf(type))) {}

double Planner::Cost(const PassGeometry& geometry) {
  const TileSpace space(geometry, type_, recipe_);
  const auto [entry, fresh] = costs_.try_emplace(space.Key(), kImpossible);
  if (fresh) {
    const std::vector<Tiling> tilings = RankTilings(space, device(), 1);
    if (!tilings.empty()) entry->second = tilings.front().cost * (space.chained ? kSharingCost : 1);
  }
  return entry->second;
}

double Planner::CopyCost(int64_t elements) const {
  const auto bytes = static_cast<double>(elements * SizeOf(type_));
  const int64_t items = ScarceItems(bytes, recipe_.job().batch, device());
  return bytes + (items > 0 ? 2 * kLaunchCost / static_cast<double>(items) : 0);
}

bool Planner::Chains(const std::vector<int64_t>& extents, size_t passes) const {
  return extents[0] > 1 && Chain::Suits(ItemSize(extents) * SizeOf(type_), passes, recipe_);
}

void Planner::Add(Pass pass) {
  double points = 1;
  for (const int axis : pass.geometry.axes)
    points *= static_cast<double>(pass.geometry.extents[axis]);
  const int transforms = pass.geometry.method == Method::kDirect ? 1 : 2;
  recipe_.AddFlops(5.0 * transforms * ItemSize(pass.geometry.extents) * std::log2(2 * points));
  pass.geometry.in_work = pass.source.work;
  pass.geometry.out_work = pass.sink.work;
  pass.geometry.in_bytes = pass.source.bytes;
  pass.geometry.out_bytes = pass.sink.bytes;
  passes_.push_back(std::move(pass));
}

void Planner::Finish() {
  // What the batch shares does not depend on the items.
  const auto is_shared = [](const Pass& pass) { return pass.geometry.extents[0] == 1; };
  const std::span batched(std::stable_partition(passes_.begin(), passes_.end(), is_shared),
                          passes_.end());
  int64_t item_bytes = 0;
  for (const auto& bytes : regions_) item_bytes += *bytes;
  const std::optional<Chain> chain = Chain::Find(batched, type_, item_bytes, recipe_);
  Workspace workspace{.ring_items = chain && item_bytes > 0 ? chain->ring_items() : 0};
  for (const auto& bytes : regions_) {
    workspace.regions.push_back(recipe_.AddScratch(
        {.fixed_bytes = *bytes * workspace.ring_items, .bytes_per_item = chain ? 0 : *bytes}));
  }
  if (!chain && item_bytes > 0) recipe_.LimitSlice(kMaxScratchBytes / item_bytes);
  recipe_.LimitSlice(kAnyBatch / 2);
  const size_t separate = passes_.size() - (chain ? batched.size() : 0);
  for (size_t i = 0; i < separate; ++i) AddPass(passes_[i], type_, workspace, i % 2 == 1, recipe_);
  if (chain) chain->Add(workspace, recipe_);
}

void Planner::Copy(const std::vector<int64_t>& extents, const Source& source, const Sink& sink) {
  Add({.geometry = GeometryBetween(source, sink, extents, {}), .source = source, .sink = sink});
}

Temporary Planner::Allocate(Type type, const std::vector<int64_t>& extents,
                            const std::vector<int64_t>& strides) {
  Layout layout = PackedLayout(extents, strides);
  if (extents[0] == 1) return {recipe_.AddTemporary(type, std::move(layout), false)};
  int64_t distance = layout.Footprint().end;
  if (distance >= kLongRow) distance = RoundUp(distance, kRowAlignment);
  const int64_t bytes = distance * SizeOf(type);
  // In a chain, items are at different passes, so an item must keep its own part of a region.
  auto region = std::ranges::find_if(
      regions_, [&](const auto& other) { return other.use_count() == 1 && *other == bytes; });
  if (region == regions_.end()) region = regions_.insert(region, std::make_shared<int64_t>(bytes));
  const Memory memory{Memory::Kind::kScratch, -1 - static_cast<int>(region - regions_.begin())};
  return {{.memory = memory, .type = type, .layout = layout, .distance = distance}, *region};
}

std::vector<int64_t> Planner::TemporaryStrides(const std::vector<int64_t>& extents,
                                               const std::vector<int64_t>& strides) const {
  Operand operand{.type = type_, .layout = PackedLayout(extents, strides)};
  operand.distance = RoundUp(operand.layout.Footprint().end, kRowAlignment);
  return ToMemory(operand).strides;
}

}  // namespace kiln::fft
