#include "kernels/fft/pass.h"

#include <algorithm>
#include <limits>
#include <string>

#include "kernels/fft/pass_writer.h"

namespace kiln::fft {
namespace {

constexpr size_t kTunedTilings = 14;

// Offers the tuner the model's best, with at most two group sizes for each tile and radices.
Tiling ChooseTiling(const TileSpace& space, RecipeBuilder& recipe) {
  std::vector<Tiling> offered;
  std::vector<std::string> names;
  std::map<std::string, int> sizes;
  for (Tiling& tiling : RankTilings(space, recipe.device(), true)) {
    const std::string name = tiling.Name();
    if (++sizes[name.substr(0, name.rfind('/'))] > 2) continue;
    names.push_back(name);
    offered.push_back(std::move(tiling));
    if (offered.size() == kTunedTilings) break;
  }
  return offered[recipe.Choose("fft tile " + space.Key(), std::move(names))];
}

std::string KernelName(const PassGeometry& geometry) {
  if (geometry.axes.empty()) return "copy";
  std::string name = geometry.method == Method::kDirect  ? "fft"
                     : geometry.method == Method::kRader ? "rader"
                                                         : "convolve";
  for (const int axis : geometry.axes) name += fmt::format("_{}", geometry.extents[axis]);
  return name;
}

}  // namespace

void AddPass(const Pass& pass, Type type, RecipeBuilder& recipe) {
  const TileSpace space(pass.geometry, type);
  Code code(recipe, KernelName(pass.geometry), type);
  PassWriter writer(pass, space, ChooseTiling(space, recipe), code);
  if (writer.local_elements() > 0) code.Line("local real2 tile[{}];", writer.local_elements());
  code.Line("const int lane = get_local_id(0);");
  writer.Write(code.Integer("group", "get_group_id(0)", 0, std::numeric_limits<int32_t>::max()));
  recipe.LimitSlice(kAnyBatch / 2);
  code.kernel().Launch(writer.grid(), pass.geometry.extents[0] == 1);
}

}  // namespace kiln::fft
