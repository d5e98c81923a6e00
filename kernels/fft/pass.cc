#include "kernels/fft/pass.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <string>

#include "kernels/fft/pass_writer.h"
#include "kernels/fft/resources.h"

namespace kiln::fft {
namespace {

constexpr size_t kTunedTilings = 14;
constexpr int64_t kPrefetchedBytes = int64_t{4} << 20;
// Smaller tiles and shorter runs gain nothing from it.
constexpr int64_t kLeastPrefetchedTileBytes = int64_t{32} << 10;
constexpr int64_t kLeastPrefetchedRunBytes = 1024;

Tiling ChooseTiling(const TileSpace& space, RecipeBuilder& recipe) {
  const std::vector<Tiling> offered = RankTilings(space, recipe.device(), kTunedTilings);
  std::vector<std::string> names(offered.size());
  std::ranges::transform(offered, names.begin(), &Tiling::Name);
  return offered[recipe.Choose("fft tile " + space.Key(), std::move(names))];
}

// Where few groups share a compute unit, memory would idle while they all compute. Each then
// fetches the tile that comes this many after its own.
int64_t PrefetchedTiles(const TileSpace& space, const Tiling& tiling, RecipeBuilder& recipe) {
  const DeviceSpec& device = recipe.device();
  const int64_t tile_bytes = tiling.Elements() * space.element_bytes;
  if (!device.Has(Capability::kPtx) || tile_bytes < kLeastPrefetchedTileBytes ||
      space.scarce_items > 0 ||
      TileRuns(space, tiling, Side::kIn).length < kLeastPrefetchedRunBytes) {
    return 0;
  }
  std::vector<std::string> variants = {"off", "on"};
  if (tiling.groups <= 2 || space.method == Method::kConvolution) std::ranges::reverse(variants);
  const bool on = variants[recipe.Choose("fft prefetch " + space.Key(), variants)] == "on";
  return on ? kPrefetchedBytes / tile_bytes : 0;
}

}  // namespace

int64_t ItemSize(const std::vector<int64_t>& extents) {
  return std::accumulate(extents.begin() + 1, extents.end(), int64_t{1}, std::multiplies<>());
}

PassGeometry GeometryBetween(const Placement& source, const Placement& sink,
                             std::vector<int64_t> extents, std::vector<int> axes) {
  return {.extents = std::move(extents),
          .axes = std::move(axes),
          .in_strides = source.strides,
          .out_strides = sink.strides,
          .in_work = source.work,
          .out_work = sink.work,
          .in_bytes = source.bytes,
          .out_bytes = sink.bytes};
}

std::string KernelName(const PassGeometry& geometry) {
  if (geometry.axes.empty()) return "copy";
  std::string name = geometry.whole_lines                 ? "matrix"
                     : geometry.method == Method::kDirect ? "fft"
                     : geometry.method == Method::kRader  ? "rader"
                                                          : "convolve";
  for (const int axis : geometry.axes) name += fmt::format("_{}", geometry.extents[axis]);
  return name;
}

void AddPass(const Pass& pass, Type type, const Workspace& workspace, bool backwards,
             RecipeBuilder& recipe) {
  TileSpace space(pass.geometry, type, recipe);
  space.chained = false;
  const Tiling tiling = ChooseTiling(space, recipe);
  Code code(recipe, KernelName(pass.geometry), type, workspace);
  PassWriter writer(pass, space, tiling, code);
  if (writer.local_elements() > 0) code.Line("local real2 tile[{}];", writer.local_elements());
  code.Line("const int lane = get_local_id(0);");
  const auto number = [&](int64_t ahead) {
    const std::string group =
        ahead == 0 ? "get_group_id(0)" : fmt::format("(get_group_id(0) + {})", ahead);
    return code.Integer("group", backwards ? "get_num_groups(0) - 1 - " + group : group, 0,
                        std::numeric_limits<int32_t>::max());
  };
  const int64_t ahead = PrefetchedTiles(space, tiling, recipe);
  writer.Write(number(0), [&] {
    if (ahead == 0) return;
    code.Open(fmt::format("if (get_group_id(0) + {} < get_num_groups(0))", ahead));
    writer.WritePrefetch(number(ahead));
    code.Close();
  });
  code.ShareUnit(tiling.groups, tiling.threads);
  code.kernel().Launch(GridOf(space, tiling), pass.geometry.extents[0] == 1);
}

}  // namespace kiln::fft
