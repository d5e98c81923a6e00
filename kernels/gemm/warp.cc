#include "kernels/gemm/warp.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "kernels/core/types.h"
#include "kernels/emit/ptx.h"
#include "kernels/gemm/direct_product.cl.h"
#include "kernels/gemm/fragments.cl.h"
#include "kernels/gemm/method.h"
#include "kernels/gemm/panels.cl.h"
#include "kernels/gemm/staged_product.cl.h"

namespace kiln::gemm {
namespace {

constexpr int kDirectWarps = 4;

struct StagedShape {
  TileSize tile;
  int warp_m = 32;
  int warp_n = 32;
  int stages = 3;
  int mma_k = 8;
  // What the compiler gives each work-item, roughly.
  int registers = 128;

  int threads() const { return tile.m / warp_m * (tile.n / warp_n) * 32; }
};

constexpr StagedShape kRealShapes[] = {
    {{128, 128, 16}, 64, 32, 4, 4, 255}, {{128, 64, 16}, 64, 32, 3, 4, 255},
    {{64, 128, 16}, 32, 32, 3, 4, 128},  {{64, 64, 16}, 32, 32, 3, 4, 128},
    {{64, 64, 32}, 32, 16, 3, 8, 128},   {{128, 32, 16}, 32, 32, 3, 4, 128},
    {{32, 128, 16}, 32, 32, 3, 4, 128},  {{64, 32, 16}, 32, 16, 3, 4, 96},
    {{32, 64, 16}, 16, 32, 3, 4, 96},    {{32, 32, 16}, 16, 16, 4, 8, 72},
    {{64, 16, 16}, 16, 16, 4, 8, 72},    {{16, 64, 16}, 16, 16, 4, 8, 72},
    {{16, 128, 16}, 16, 32, 3, 4, 96},   {{32, 32, 32}, 16, 16, 3, 8, 96}};
constexpr StagedShape kComplexShapes[] = {
    {{128, 64, 16}, 32, 32, 3, 4, 255}, {{64, 64, 8}, 32, 32, 4, 4, 255},
    {{64, 32, 8}, 32, 16, 4, 4, 168},   {{32, 64, 8}, 16, 32, 4, 4, 168},
    {{32, 32, 16}, 16, 16, 3, 4, 128},  {{64, 16, 16}, 16, 16, 3, 4, 128},
    {{16, 64, 16}, 16, 16, 3, 4, 128},  {{32, 16, 16}, 16, 8, 3, 8, 96},
    {{16, 32, 16}, 16, 8, 3, 8, 96}};
constexpr StagedShape kPairShapes[] = {
    {{128, 128, 32}, 64, 32, 3, 16, 255}, {{128, 64, 32}, 32, 32, 3, 16, 128},
    {{64, 64, 32}, 32, 32, 3, 16, 128},   {{128, 32, 32}, 32, 32, 3, 16, 128},
    {{32, 128, 32}, 32, 32, 3, 16, 128},  {{64, 32, 32}, 32, 16, 3, 16, 80},
    {{32, 64, 32}, 16, 32, 3, 16, 80},    {{32, 32, 64}, 16, 16, 3, 16, 96},
    {{64, 16, 32}, 16, 16, 4, 16, 64},    {{16, 64, 32}, 16, 16, 4, 16, 64},
    {{16, 128, 32}, 16, 32, 3, 16, 96},   {{16, 16, 32}, 16, 16, 3, 16, 96}};
// Long steps keep enough of a thin product's large factor in flight.
constexpr StagedShape kDeepPairShapes[] = {{{16, 64, 128}, 16, 16, 4, 16, 96},
                                           {{64, 16, 128}, 16, 16, 4, 16, 96},
                                           {{32, 32, 128}, 16, 16, 4, 16, 96},
                                           {{32, 64, 64}, 16, 32, 5, 16, 96},
                                           {{64, 32, 64}, 32, 16, 5, 16, 96}};
constexpr TileSize kDirectTiles[] = {{16, 8, 8},  {16, 8, 32}, {16, 16, 8}, {16, 16, 16},
                                     {32, 16, 8}, {16, 32, 8}, {32, 32, 8}};

bool IsNarrow(const Product& product) { return SizeOf(product.type()) == 2; }

bool TakesTf32(const Product& product) {
  return product.math == Math::kTf32 && RealOf(product.type()) == Type::kF32;
}

bool SumsInF64(const Product& product) { return !IsNarrow(product) && !TakesTf32(product); }

// Real multiply-adds that a compute unit's tensor cores do in a microsecond.
double TensorRate(const Product& product) {
  return IsNarrow(product) ? 1600e3 : TakesTf32(product) ? 800e3 : 248e3;
}

int64_t LocalBytes(const StagedShape& shape, Type type) {
  const auto panel = [&](int64_t width) {
    const int64_t size = SizeOf(type);
    return width * shape.tile.k * size +
           std::max<int64_t>(width * std::max<int64_t>(16, 4 * size), shape.tile.k * 32);
  };
  return shape.stages * (panel(shape.tile.m) + panel(shape.tile.n));
}

emit::KernelBuilder StartWarpKernel(std::string_view kind, const Product& product,
                                    const StagedShape& shape, RecipeBuilder& recipe) {
  emit::KernelBuilder kernel = StartProductKernel(
      fmt::format("{}{}", kind, TakesTf32(product) ? "_tf32" : ""), product, shape.tile, recipe);
  DeclareFactors(kernel, product);
  DeclareFragmentStore(kernel, product, shape.warp_m, shape.warp_n, true);
  DeclareFragments(kernel, product, shape.mma_k);
  return kernel;
}

void PlanStaged(const Product& product, const StagedShape& shape, const SplitFlags* flags,
                RecipeBuilder& recipe) {
  emit::KernelBuilder kernel =
      StartWarpKernel(flags ? "mma_unsplit" : "mma", product, shape, recipe);
  const FactorForm a = FactorForm::Of(product.a, recipe);
  const FactorForm b = FactorForm::Of(product.b.Transposed(), recipe);
  kernel.Include(fmt::format("typedef {} element;", emit::StorageName(product.type())));
  kernel.Define("ELEMENT_BYTES", SizeOf(product.type()));
  kernel.Define("THREADS", shape.threads());
  kernel.Define("STAGES", shape.stages);
  kernel.Define("A_BY_TERMS", a.by_terms);
  kernel.Define("B_BY_TERMS", b.by_terms);
  kernel.Define("A_VECTOR", a.vector);
  kernel.Define("B_VECTOR", b.vector);
  kernel.Define("ARE_LINES_DENSE", a.dense && b.dense);
  kernel.Include(cl_text::panels);
  Grid grid{.group_size = shape.threads(), .groups_per_unit = shape.tile.CountIn(product)};
  if (flags != nullptr) {
    kernel.Define("ONLY_UNSPLIT_ITEMS", 1);
    DeclareSplitFlags(kernel, *flags);
    grid.max_groups = int64_t{2} * recipe.device().compute_units;
  }
  WriteBody(kernel, cl_text::staged_product);
  kernel.Launch(grid);
}

void PlanDirect(const Product& product, TileSize tile, RecipeBuilder& recipe) {
  emit::KernelBuilder kernel =
      StartWarpKernel("mma_direct", product, {tile, tile.m, tile.n}, recipe);
  kernel.Define("WARPS", kDirectWarps);
  WriteBody(kernel, cl_text::direct_product);
  kernel.Launch({.group_size = 32 * kDirectWarps,
                 .work_per_item = tile.CountIn(product),
                 .work_per_unit = kDirectWarps});
}

// The registers that a work-item needs for its sums.
int SumRegisters(const Product& product, int rows, int columns) {
  return rows * columns / 32 * (SumsInF64(product) ? 2 : 1) * (IsComplex(product.type()) ? 2 : 1);
}

// `issue` is the microseconds of a step's other instructions.
Cost TileCost(const Product& product, TileSize tile, int warps, double issue) {
  const auto size = static_cast<double>(SizeOf(product.type()));
  const double rows = tile.MeanRows(product);
  const double columns = tile.MeanColumns(product);
  const double arithmetic =
      (IsComplex(product.type()) ? 4.0 : 1.0) * tile.m * tile.n * tile.k / TensorRate(product);
  const double step = Overlapped({arithmetic, issue, (rows + columns) * tile.k * size / 52e3});
  return {.step_load = step,
          .tile_load = StoreMicroseconds(product, tile, warps),
          .step_latency = 0.64 * step * std::max(1, 4 / warps)};
}

Method StagedMethod(const Product& product, const StagedShape& shape, const RecipeBuilder& recipe) {
  const TileSize& tile = shape.tile;
  const auto size = static_cast<double>(SizeOf(product.type()));
  const int a_vector = FactorForm::Of(product.a, recipe).vector;
  const int b_vector = FactorForm::Of(product.b.Transposed(), recipe).vector;
  const int warps = shape.threads() / 32;
  const double fragments = warps * (shape.warp_m + shape.warp_n) * size * 3e-6;
  const double copies = (1.0 * tile.m / a_vector + 1.0 * tile.n / b_vector) * 6.2e-5 +
                        (tile.m + tile.n) * size * 6e-7;
  Cost cost = TileCost(product, tile, warps, (fragments + copies) * tile.k + 0.0014 * warps);
  cost.resident = std::min<int>(65536 / (shape.registers * shape.threads()),
                                recipe.device().local_bytes / LocalBytes(shape, product.type()));
  cost.step_latency += IsNarrow(product) ? 0.16 : 0.09;
  cost.tile_latency = 1.1 + shape.warp_m * shape.warp_n * 1e-3;
  return {fmt::format("mma{}x{}x{}k{}", tile.m, tile.n, tile.k, shape.mma_k), tile, cost,
          [shape](const Product& part, Workspace& workspace) {
            PlanStaged(part, shape, nullptr, workspace.recipe());
          }};
}

// Whether a panel of `width` rows of a, or of b transposed, is made of long, aligned lines.
bool SuitsLongSteps(const Operand& factor, int width, const RecipeBuilder& recipe) {
  const FactorForm form = FactorForm::Of(factor, recipe);
  return form.vector * SizeOf(factor.type) == kVectorBytes && (form.by_terms || width >= 64);
}

Method DirectMethod(const Product& product, TileSize tile) {
  const auto size = static_cast<double>(SizeOf(product.type()));
  Cost cost = TileCost(product, tile, 1, (tile.m + tile.n) * tile.k * (size + 14) * 5e-6);
  cost.resident = 2048 / std::min(255, SumRegisters(product, tile.m, tile.n) * 2 + 32);
  cost.step_latency += 0.55;
  cost.tile_latency = 0.1 + tile.m * tile.n * 1e-3;
  return {fmt::format("direct{}x{}x{}", tile.m, tile.n, tile.k), tile, cost,
          [tile](const Product& part, Workspace& workspace) {
            PlanDirect(part, tile, workspace.recipe());
          }};
}

}  // namespace

bool SuitsWarps(const Product& product, const DeviceSpec& device) {
  // Elsewhere the tensor cores are slow at f64, or lack it.
  return device.Has(Capability::kPtx) && device.Has(Capability::kMma) &&
         (!SumsInF64(product) || device.family == Family::kHopper);
}

void DeclareFragments(emit::KernelBuilder& kernel, const Product& product, int terms) {
  const bool pairs = terms == 16;
  // TF32 holds every f16 and bf16 exactly.
  const bool tf32 = !pairs && !SumsInF64(product);
  kernel.Include(emit::PtxFunctions(Capability::kPtx));
  kernel.Include(emit::PtxFunctions(Capability::kMma));
  if (pairs) kernel.Define("MMA_OF_PAIRS", fmt::format("mma_{}", NameOf(product.type())));
  if (tf32) kernel.Define("MMA_TF32", 1);
  kernel.Define("MMA_K", tf32 ? 8 : terms);
  kernel.Include(cl_text::fragments);
}

FactorForm FactorForm::Of(const Operand& factor, const RecipeBuilder& recipe) {
  const Layout& layout = factor.layout;
  const bool by_terms = std::abs(layout.stride(1)) == std::abs(layout.stride(0))
                            ? layout.extent(1) >= layout.extent(0)
                            : std::abs(layout.stride(1)) < std::abs(layout.stride(0));
  FactorForm form{.by_terms = by_terms, .dense = layout.stride(by_terms ? 1 : 0) == 1};
  const int64_t size = SizeOf(factor.type);
  // Of the sizes between, only that which spares 16-bit elements the registers gets a kernel.
  for (const int64_t bytes : {kVectorBytes, int64_t{4}}) {
    if (form.dense && bytes > size && layout.stride(by_terms ? 0 : 1) * size % bytes == 0 &&
        recipe.IsAligned(factor, bytes)) {
      form.vector = static_cast<int>(bytes / size);
      break;
    }
  }
  return form;
}

bool IsSmall(const Product& product, const RecipeBuilder& recipe) {
  return product.k() <= 128 && product.Flops() * static_cast<double>(recipe.job().batch) < 4e6;
}

void PlanUnsplitItems(const Product& product, const SplitFlags& flags, RecipeBuilder& recipe) {
  const StagedShape shape = IsComplex(product.type())
                                ? StagedShape{{64, 64, 8}, 32, 32, 4, 4, 255}
                                : StagedShape{{128, 64, 16}, 64, 32, 3, 4, 255};
  PlanStaged(product, shape, &flags, recipe);
}

void AddWarpMethods(const Product& product, const RecipeBuilder& recipe,
                    std::vector<Method>& methods) {
  const DeviceSpec& device = recipe.device();
  if (!SuitsWarps(product, device)) return;
  if (IsSmall(product, recipe)) {
    methods.push_back(DirectMethod(product, {16, 16, 16}));
    return;
  }
  std::span<const StagedShape> shapes = kRealShapes;
  if (IsComplex(product.type())) shapes = kComplexShapes;
  if (IsNarrow(product)) shapes = kPairShapes;
  for (const StagedShape& shape : shapes) {
    // A step needs two instructions' worth of terms, and those of TF32 take eight.
    if (LocalBytes(shape, product.type()) <= device.local_bytes &&
        (SumsInF64(product) || shape.tile.k >= 16)) {
      methods.push_back(StagedMethod(product, shape, recipe));
    }
  }
  for (const StagedShape& shape : kDeepPairShapes) {
    if (IsNarrow(product) && LocalBytes(shape, product.type()) <= device.local_bytes &&
        SuitsLongSteps(product.a, shape.tile.m, recipe) &&
        SuitsLongSteps(product.b.Transposed(), shape.tile.n, recipe)) {
      methods.push_back(StagedMethod(product, shape, recipe));
    }
  }
  for (const TileSize& tile : kDirectTiles) {
    if (SumRegisters(product, tile.m, tile.n) <= 64) methods.push_back(DirectMethod(product, tile));
  }
}

}  // namespace kiln::gemm
