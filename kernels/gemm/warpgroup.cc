// Products by wgmma, Hopper's tensor-core instruction of four warps.
#include <algorithm>

#include "kernels/core/types.h"
#include "kernels/emit/ptx.h"
#include "kernels/gemm/fused_product.cl.h"
#include "kernels/gemm/method.h"
#include "kernels/gemm/pack.cl.h"
#include "kernels/gemm/passes.h"
#include "kernels/gemm/runs.cl.h"
#include "kernels/gemm/split.cl.h"
#include "kernels/gemm/turns.cl.h"
#include "kernels/gemm/warp.h"
#include "kernels/gemm/warpgroup_product.cl.h"
#include "kernels/gemm/warpgroup_sums.cl.h"

namespace kiln::gemm {
namespace {

// With fewer terms, the plain kernel's rounding errors can stay below those of the split.
constexpr int64_t kFewestSplitTerms = 128;
constexpr int64_t kMostPackedBytes = int64_t{1} << 31;
constexpr int64_t kMostPackGroups = 2048;
constexpr int64_t kTensorMapBytes = 128;

// Its sizes count real numbers.
struct WarpgroupShape {
  int rows = 128;
  int width = 128;
  int stages = 4;
  // One for 16-bit factors, or the three bf16 parts of an f32.
  int planes = 1;
  int terms = 64;
  bool by_tensor_maps = false;

  int threads() const { return 2 * rows + 32; }
  int64_t PanelBytes(int lines) const { return int64_t{2} * planes * terms * lines; }
  int64_t StageBytes() const { return PanelBytes(rows + width); }
  double MultiplyAdds() const { return (planes > 1 ? 6.0 : 1.0) * rows * width * terms; }
  int Resident() const { return rows == 128 ? 1 : 2; }
  TileSize TileOf(Type type) const {
    const int reals = IsComplex(type) ? 2 : 1;
    return {rows, width / reals, terms / reals};
  }
};

constexpr WarpgroupShape kNarrowShapes[] = {
    {128, 256, 4}, {128, 128, 6}, {128, 64, 8}, {64, 128, 4}, {64, 64, 6}};
constexpr WarpgroupShape kSplitShapes[] = {
    {128, 128, 4, 3, 32}, {128, 64, 5, 3, 32}, {64, 64, 4, 3, 32}};

// Work-items load and convert the factors themselves.
struct FusedShape {
  WarpgroupShape panels;
  // Of each work-item, at most.
  int registers = 128;
};

constexpr FusedShape kFusedShapes[] = {
    {{128, 128, 2, 3, 32}, 255}, {{128, 64, 2, 3, 32}, 128},  {{64, 128, 2, 3, 32}, 255},
    {{64, 64, 2, 3, 32}, 168},   {{128, 128, 2, 1, 32}, 128}, {{128, 64, 2, 1, 64}, 128},
    {{64, 128, 2, 1, 32}, 168},  {{64, 64, 2, 1, 32}, 96},    {{64, 32, 2, 1, 64}, 96}};

// The panels of one item.
struct Panels {
  int64_t a_tiles = 0;
  int64_t b_tiles = 0;
  int64_t steps = 0;
  int64_t a_bytes = 0;
  int64_t b_bytes = 0;
  // As in SYRK: a's panels are those of b too.
  bool are_shared = false;

  Panels(const Product& product, const WarpgroupShape& shape) {
    const TileSize tile = shape.TileOf(product.type());
    a_tiles = CeilDiv(product.m(), tile.m);
    b_tiles = CeilDiv(product.n(), tile.n);
    steps = CeilDiv(product.k(), tile.k);
    a_bytes = a_tiles * steps * shape.PanelBytes(shape.rows);
    const Operand& a = product.a;
    const Operand b = product.b.Transposed();
    are_shared = !IsComplex(a.type) && shape.rows == shape.width && a.memory == b.memory &&
                 a.layout == b.layout && a.distance == b.distance;
    if (are_shared) b_tiles = 0;
    b_bytes = b_tiles * steps * shape.PanelBytes(shape.width);
  }
};

struct Packed {
  Memory a;
  Memory b;
  SplitFlags flags;
};

void DeclareShape(emit::KernelBuilder& kernel, const WarpgroupShape& shape) {
  kernel.Include(emit::PtxFunctions(Capability::kPtx));
  kernel.Define("TILE_M", shape.rows);
  kernel.Define("WIDTH", shape.width);
  kernel.Define("PLANES", shape.planes);
  kernel.Define("CHUNKS", shape.terms / 8);
  kernel.Include(cl_text::warpgroup_sums);
  kernel.Include(cl_text::split);
}

void DeclarePanels(emit::KernelBuilder& kernel, const Packed& packed, const Panels& panels,
                   Access access) {
  kernel.Pointer("packed_a", packed.a, Type::kBF16, access);
  kernel.Pointer("packed_b", packed.b, Type::kBF16, access);
  kernel.Int("steps", static_cast<int32_t>(panels.steps));
}

// The packing kernel can read a triangle where it lies, and is done before c is written.
bool CanPackOriginals(const Product& product) {
  const auto is_plain = [&](const std::optional<Operand>& original) {
    using Kind = Structure::Kind;
    return !original || (original->type == product.type() && !original->imaginary &&
                         (original->structure.kind == Kind::kGeneral ||
                          original->structure.kind == Kind::kTriangular));
  };
  return (product.a_original || product.b_original) && is_plain(product.a_original) &&
         is_plain(product.b_original);
}

Packed PlanPacking(Product product, const WarpgroupShape& shape, Workspace& workspace) {
  using Use = Workspace::Use;
  const Panels panels(product, shape);
  product.a = product.a_original.value_or(product.a);
  product.b = product.b_original.value_or(product.b);
  const int64_t units = (panels.a_bytes + panels.b_bytes) / (shape.planes * 4096);
  const int64_t groups = RoundUp(CeilDiv(units, CeilDiv(units, kMostPackGroups)), 16);
  const Memory a = workspace.Reserve(Use::kPackedA, {.bytes_per_item = panels.a_bytes});
  const Packed packed{
      a,
      panels.are_shared ? a : workspace.Reserve(Use::kPackedB, {.bytes_per_item = panels.b_bytes}),
      {workspace.Reserve(Use::kFlags, {.bytes_per_item = groups}), static_cast<int>(groups)}};
  emit::KernelBuilder kernel(workspace.recipe(),
                             fmt::format("gemm_pack_{}", NameOf(product.type())));
  DeclareValues(kernel, product.type());
  DeclareShape(kernel, shape);
  DeclareFactors(kernel, product);
  DeclareNonzeroDiagonals(kernel, product);
  kernel.Define("HAS_ZEROS", product.a_nonzero.IsBounded() || product.b_nonzero.IsBounded());
  kernel.Int("a_has_unit_diagonal", product.a.structure.unit_diagonal);
  kernel.Int("b_has_unit_diagonal", product.b.structure.unit_diagonal);
  const int64_t a_blocks = panels.a_tiles * shape.rows / 64;
  const int64_t b_blocks = panels.b_tiles * shape.width / 64;
  const int64_t runs = panels.steps * shape.terms / 32;
  const bool a_by_terms = FactorForm::Of(product.a, workspace.recipe()).by_terms;
  const bool b_by_terms = FactorForm::Of(product.b.Transposed(), workspace.recipe()).by_terms;
  kernel.Int("a_by_terms", a_by_terms);
  kernel.Int("b_by_terms", b_by_terms);
  kernel.Int("a_units", static_cast<int32_t>(a_blocks * runs));
  kernel.Int("units", static_cast<int32_t>(units));
  DeclareDivisor(kernel, "a_near_units", a_by_terms ? runs : a_blocks);
  DeclareDivisor(kernel, "b_near_units", b_by_terms ? runs : std::max<int64_t>(b_blocks, 1));
  DeclarePanels(kernel, packed, panels, Access::kWrite);
  kernel.Include(fmt::format("typedef {} element;", emit::StorageName(product.type())));
  kernel.Pointer("flags", packed.flags.memory, Type::kF32, Access::kWrite);
  DeclareDivisor(kernel, "groups_per_item", packed.flags.per_item);
  kernel.Int("m", static_cast<int32_t>(product.m()));
  kernel.Int("n", static_cast<int32_t>(product.n()));
  kernel.Long("k", product.k());
  kernel.Int("a_tiles", static_cast<int32_t>(panels.a_tiles));
  kernel.Int("b_tiles", static_cast<int32_t>(panels.b_tiles));
  WriteBody(kernel, cl_text::pack);
  kernel.Launch({.group_size = 256, .groups_per_unit = groups});
  return packed;
}

void PlanWarpgroup(const Product& product, const WarpgroupShape& shape, Workspace& workspace) {
  RecipeBuilder& recipe = workspace.recipe();
  const Packed packed = shape.by_tensor_maps ? Packed{} : PlanPacking(product, shape, workspace);
  if (product.a_original || product.b_original) {
    PlanCopies(product, recipe, workspace.copied_items = packed.flags);
  }
  const TileSize tile = shape.TileOf(product.type());
  const bool split = shape.planes > 1;
  const std::string_view kind = split                  ? "wgmma_split"
                                : shape.by_tensor_maps ? "wgmma_mapped"
                                                       : "wgmma";
  emit::KernelBuilder kernel = StartProductKernel(kind, product, tile, recipe);
  DeclareFragmentStore(kernel, product, 16, tile.n, !IsComplex(product.type()));
  DeclareShape(kernel, shape);
  kernel.Define("STAGES", shape.stages);
  kernel.Include(emit::PtxFunctions(Capability::kBulkCopy));
  kernel.Include(emit::PtxFunctions(Capability::kWgmma));
  // Work-groups stay, fetch their next tile's panels during a store, and keep in step in the cache.
  const Grid grid{.group_size = shape.threads(),
                  .groups_per_unit = tile.CountIn(product),
                  .max_groups = int64_t{recipe.device().compute_units} * shape.Resident()};
  kernel.Include(cl_text::turns);
  emit::WgmmaShape wgmma{.type = split ? Type::kBF16 : product.type(), .columns = shape.width};
  if (shape.by_tensor_maps) {
    wgmma.a_by_terms = FactorForm::Of(product.a, recipe).by_terms;
    wgmma.b_by_terms = FactorForm::Of(product.b.Transposed(), recipe).by_terms;
    DeclareFactors(kernel, product);
    kernel.Include(emit::PtxFunctions(Capability::kTensorMap));
    kernel.Define("BY_TENSOR_MAPS", 1);
    kernel.Define("A_BY_TERMS", wgmma.a_by_terms);
    kernel.Define("B_BY_TERMS", wgmma.b_by_terms);
    const Memory maps = workspace.Reserve(Workspace::Use::kTensorMaps,
                                          {.fixed_bytes = grid.max_groups * 2 * kTensorMapBytes});
    kernel.Pointer("tensor_maps", maps, Type::kF32, Access::kWrite);
  } else {
    DeclarePanels(kernel, packed, Panels(product, shape), Access::kRead);
  }
  kernel.Include(emit::WgmmaMacro(wgmma));
  if (split) DeclareSplitFlags(kernel, packed.flags);
  WriteBody(kernel, cl_text::warpgroup_product);
  kernel.Launch(grid);
  if (split) PlanUnsplitItems(product, packed.flags, recipe);
}

void PlanFused(const Product& product, const FusedShape& fused, RecipeBuilder& recipe) {
  const WarpgroupShape& shape = fused.panels;
  const Type type = product.type();
  const TileSize tile = shape.TileOf(type);
  emit::KernelBuilder kernel = StartProductKernel("wgmma_fused", product, tile, recipe);
  DeclareFragmentStore(kernel, product, 16, tile.n, !IsComplex(type), true);
  DeclareShape(kernel, shape);
  DeclareFactors(kernel, product);
  for (const Capability needed : {Capability::kMma, Capability::kBulkCopy, Capability::kWgmma}) {
    kernel.Include(emit::PtxFunctions(needed));
  }
  const bool a_by_terms = FactorForm::Of(product.a, recipe).by_terms;
  const bool b_by_terms = FactorForm::Of(product.b.Transposed(), recipe).by_terms;
  kernel.Define("A_BY_TERMS", a_by_terms);
  kernel.Define("B_BY_TERMS", b_by_terms);
  kernel.Define("THREADS", 2 * shape.rows);
  kernel.Include(emit::WgmmaMacro({.type = shape.planes > 1 ? Type::kBF16 : type,
                                   .columns = shape.width,
                                   .a_by_terms = !a_by_terms,
                                   .b_by_terms = !b_by_terms}));
  kernel.Include(fmt::format("typedef {} element;", emit::StorageName(type)));
  kernel.Include(cl_text::runs);
  kernel.AddCompilerOption(fmt::format("-cl-nv-maxrregcount={}", fused.registers));
  WriteBody(kernel, cl_text::fused_product);
  kernel.Launch({.group_size = 2 * shape.rows, .groups_per_unit = tile.CountIn(product)});
}

Method FusedMethod(const Product& product, const FusedShape& fused) {
  const WarpgroupShape& shape = fused.panels;
  const TileSize tile = shape.TileOf(product.type());
  const auto size = static_cast<double>(SizeOf(product.type()));
  const double rows = tile.MeanRows(product);
  const double columns = tile.MeanColumns(product);
  // Loads and wgmma take turns at local memory.
  const double step = shape.MultiplyAdds() / 5200e3 +
                      (2.5e-5 * (tile.m + tile.n) + 3e-6 * (rows + columns)) * tile.k * size;
  const Cost cost{.resident = 32768 / (fused.registers * shape.rows),
                  .step_load = step,
                  .tile_load = StoreMicroseconds(product, tile, shape.rows / 16),
                  .step_latency = 0.56 + 0.36 * step,
                  .tile_latency = 0.9 + 0.004 * tile.n};
  return {fmt::format("fused{}x{}x{}", tile.m, tile.n, tile.k), tile, cost,
          [fused](const Product& part, Workspace& workspace) {
            PlanFused(part, fused, workspace.recipe());
          }};
}

// `factor` is a, or b transposed.
bool SuitsTensorMap(const Operand& factor, const RecipeBuilder& recipe) {
  const FactorForm form = FactorForm::Of(factor, recipe);
  const int64_t line_stride = factor.layout.stride(form.by_terms ? 0 : 1);
  const auto is_short = [](int64_t elements) {
    return elements >= 0 && elements < int64_t{1} << 31;
  };
  return form.vector * SizeOf(factor.type) == kVectorBytes && !factor.listed && line_stride > 0 &&
         is_short(line_stride) && is_short(factor.distance) && is_short(factor.layout.extent(1));
}

// That halves the speed of a tensor map's copies.
bool StraddlesCacheLines(const Operand& factor) {
  return std::max(factor.layout.stride(0), factor.layout.stride(1)) * SizeOf(factor.type) % 128 !=
         0;
}

Method WarpgroupMethod(const Product& product, const WarpgroupShape& shape,
                       const RecipeBuilder& recipe) {
  const bool split = shape.planes > 1;
  const TileSize tile = shape.TileOf(product.type());
  const double arithmetic = shape.MultiplyAdds() / 3450e3;
  const bool straddles =
      shape.by_tensor_maps && (StraddlesCacheLines(product.a) || StraddlesCacheLines(product.b));
  const double traffic = static_cast<double>(shape.StageBytes()) / (straddles ? 54e3 : 100e3);
  Cost cost{.resident = shape.Resident(),
            .step_load = Overlapped({arithmetic, traffic}),
            .tile_load = static_cast<double>(tile.m * tile.n * (SizeOf(product.c.type) + 4)) / 38e3,
            .step_latency = 0.13,
            .tile_latency = 0.5,
            .extra = 2};
  if (!shape.by_tensor_maps) {
    const Panels panels(product, shape);
    const int64_t read = (product.m() + product.n()) * product.k() * SizeOf(product.type());
    cost.extra = (split ? 6.7 : 2.3) + static_cast<double>(read + panels.a_bytes + panels.b_bytes) *
                                           static_cast<double>(recipe.job().batch) / 2.6e6;
  }
  return {
      fmt::format("{}{}x{}",
                  split                  ? "split"
                  : shape.by_tensor_maps ? "mapped"
                                         : "packed",
                  tile.m, tile.n),
      tile, cost,
      [shape](const Product& part, Workspace& workspace) { PlanWarpgroup(part, shape, workspace); },
      split && CanPackOriginals(product)};
}

}  // namespace

void AddWarpgroupMethods(const Product& product, const RecipeBuilder& recipe,
                         std::vector<Method>& methods) {
  using enum Capability;
  const DeviceSpec& device = recipe.device();
  for (const Capability capability : {kLargeLocal, kPtx, kMma, kBulkCopy, kWgmma}) {
    if (!device.Has(capability)) return;
  }
  const auto add = [&](const WarpgroupShape& shape) {
    const Panels panels(product, shape);
    if (shape.by_tensor_maps || panels.a_bytes + panels.b_bytes <=
                                    std::min(kMostPackedBytes, device.max_allocation_bytes)) {
      methods.push_back(WarpgroupMethod(product, shape, recipe));
    }
  };
  const bool is_narrow = SizeOf(product.type()) == 2;
  if (IsSmall(product, recipe) ||
      (!is_narrow && (IsDouble(product.type()) || product.k() < kFewestSplitTerms))) {
    return;
  }
  for (const FusedShape& shape : kFusedShapes) {
    if ((shape.panels.planes == 1) == is_narrow) methods.push_back(FusedMethod(product, shape));
  }
  if (is_narrow) {
    const bool by_tensor_maps = device.Has(kTensorMap) && SuitsTensorMap(product.a, recipe) &&
                                SuitsTensorMap(product.b.Transposed(), recipe);
    for (WarpgroupShape shape : kNarrowShapes) {
      add(shape);
      shape.by_tensor_maps = true;
      if (by_tensor_maps) add(shape);
    }
  } else {
    for (const WarpgroupShape& shape : kSplitShapes) add(shape);
  }
}

}  // namespace kiln::gemm
