// Products in plain OpenCL C, for any device.
#include <algorithm>
#include <array>

#include "kernels/core/types.h"
#include "kernels/gemm/cpu_product.cl.h"
#include "kernels/gemm/method.h"
#include "kernels/gemm/tiled_product.cl.h"

namespace kiln::gemm {
namespace {

constexpr int kCpuVectorBytes = 64;
constexpr int kCpuTileRows = 96;
// They fill the registers of AVX2, of AVX-512 and of NEON.
constexpr std::array kCpuStripRows = {6, 12, 4};

// A work-item's share of a tile is rows x columns.
struct TiledShape {
  TileSize tile;
  int rows = 1;
  int columns = 2;

  int threads() const { return tile.m / rows * (tile.n / columns); }
};

// A tile has half the terms where local memory is short.
constexpr TiledShape kTiledShapes[] = {
    {{128, 128, 16}, 8, 8}, {{64, 128, 16}, 8, 8}, {{64, 64, 16}, 4, 4}, {{32, 32, 16}, 4, 4},
    {{64, 16, 16}, 4, 2},   {{16, 64, 16}, 2, 4},  {{16, 16, 16}, 2, 2}};

// After each line of a panel, so that the terms of one row or column lie in different banks.
int64_t PanelPadding(Type type) { return kVectorBytes / SizeOf(ComputeTypeOf(type)); }

Method CpuMethod(Type type, int strip_rows) {
  const Type real = RealOf(ComputeTypeOf(type));
  const TileSize tile{kCpuTileRows, static_cast<int>(512 / SizeOf(ComputeTypeOf(type))), 64};
  const auto plan = [=](const Product& product, Workspace& workspace) {
    emit::KernelBuilder kernel = StartProductKernel("cpu", product, tile, workspace.recipe());
    DeclareFactors(kernel, product);
    const int64_t width = kCpuVectorBytes / SizeOf(real);
    kernel.Define("STRIP", strip_rows);
    kernel.Define("VECTOR_WIDTH", width);
    kernel.Define("VECTOR", fmt::format("{}{}", emit::ValueName(real), width));
    WriteBody(kernel, cl_text::cpu_product);
    kernel.Launch({.groups_per_unit = tile.CountIn(product)});
  };
  // A step is far slower than this, but so is the launch that parts of k would add.
  return {fmt::format("cpu{}", strip_rows), tile, {.step_load = 0.05}, plan};
}

Method TiledMethod(const TiledShape& shape, Type type) {
  const auto plan = [shape](const Product& product, Workspace& workspace) {
    emit::KernelBuilder kernel =
        StartProductKernel("tiled", product, shape.tile, workspace.recipe());
    DeclareFactors(kernel, product);
    kernel.Define("SUM_ROWS", shape.rows);
    kernel.Define("SUM_COLUMNS", shape.columns);
    kernel.Define("PADDING", PanelPadding(product.type()));
    WriteBody(kernel, cl_text::tiled_product);
    kernel.Launch({.group_size = shape.threads(), .groups_per_unit = shape.tile.CountIn(product)});
  };
  // A unit does some 150,000 multiply-adds of f32 in a microsecond, and a read of local memory
  // costs as much as two.
  const double width = IsDouble(type) ? 2 : 1;
  const double work = shape.rows * shape.columns * (IsComplex(type) ? 4 : 1) +
                      (shape.rows + shape.columns) * (IsComplex(type) ? 4 : 2);
  const double step_load = width * work * shape.threads() * shape.tile.k / 150e3;
  const TileSize& tile = shape.tile;
  return {fmt::format("tiled{}x{}", tile.m, tile.n),
          tile,
          {.resident = std::max(1, 16384 / (shape.threads() * (shape.rows * shape.columns + 16))),
           .step_load = step_load,
           .tile_load = step_load,
           .step_latency = 0.6,
           .tile_latency = 1.5},
          plan};
}

}  // namespace

void AddPortableMethods(const Product& product, const RecipeBuilder& recipe,
                        std::vector<Method>& methods) {
  const DeviceSpec& device = recipe.device();
  const int64_t size = SizeOf(ComputeTypeOf(product.type()));
  for (TiledShape shape : kTiledShapes) {
    TileSize& tile = shape.tile;
    const int64_t term_bytes = 2 * size * (tile.m + tile.n + 2 * PanelPadding(product.type()));
    if (tile.k * term_bytes > device.local_bytes) tile.k /= 2;
    if (device.family != Family::kCpu && shape.threads() <= device.max_work_group &&
        size * shape.rows * shape.columns <= 512 && tile.k * term_bytes <= device.local_bytes) {
      methods.push_back(TiledMethod(shape, product.type()));
    }
  }
  if (!methods.empty()) return;
  for (const int rows : kCpuStripRows) methods.push_back(CpuMethod(product.type(), rows));
}

}  // namespace kiln::gemm
