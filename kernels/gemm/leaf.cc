#include "kernels/gemm/leaf.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/core/types.h"
#include "kernels/emit/ptx.h"
#include "kernels/gemm/cpu_substitute.cl.h"
#include "kernels/gemm/fragments.cl.h"
#include "kernels/gemm/inverse.cl.h"
#include "kernels/gemm/method.h"
#include "kernels/gemm/substitute.cl.h"
#include "kernels/gemm/wavefront.cl.h"

namespace kiln::gemm {
namespace {

int64_t RowsOf(const Solve& solve) { return solve.b.layout.extent(0); }
int64_t ColumnsOf(const Solve& solve) { return solve.b.layout.extent(1); }

// The groups of `columns` right-hand sides that each compute unit gets.
double ShareOfUnit(const Solve& solve, int columns, const RecipeBuilder& recipe) {
  return static_cast<double>(CeilDiv(ColumnsOf(solve), columns)) *
         static_cast<double>(recipe.job().batch) / recipe.device().compute_units;
}

// A kernel with the operands of a lower triangle, and inverse.cl.
emit::KernelBuilder StartLeafKernel(std::string_view kind, Solve solve, int columns,
                                    RecipeBuilder& recipe) {
  const Type type = ComputeTypeOf(solve.b.type);
  const int64_t m = RowsOf(solve);
  const int64_t n = ColumnsOf(solve);
  // Read from its last element, an upper triangle is a lower one.
  if (solve.a.structure.triangle == Triangle::kUpper) {
    solve.a.layout = solve.a.layout.Reversed(0).Reversed(1);
    solve.b.layout = solve.b.layout.Reversed(0);
  }
  emit::KernelBuilder kernel(recipe, fmt::format("trsm_{}_{}", kind, NameOf(solve.b.type)));
  DeclareValues(kernel, type);
  kernel.Define("SMALLEST_NORMAL", IsDouble(type) ? "DBL_MIN" : "FLT_MIN");
  kernel.Include(cl_text::inverse);
  kernel.Scalar("a_sign", Coefficient::Constant(solve.a.conjugate ? -1 : 1), RealOf(type));
  solve.a.conjugate = false;
  DeclareMatrix(kernel, "a", solve.a, Access::kRead, type);
  DeclareMatrix(kernel, "b", solve.b, Access::kReadWrite, type);
  kernel.Int("m", static_cast<int32_t>(m));
  kernel.Long("n", n);
  kernel.Int("has_unit_diagonal", solve.a.structure.unit_diagonal);
  kernel.Scalar("alpha", solve.alpha, type);
  recipe.AddFlops((IsComplex(type) ? 4.0 : 1.0) * static_cast<double>(m * m * n));
  recipe.LimitSlice(std::numeric_limits<int32_t>::max() / CeilDiv(n, columns));
  return kernel;
}

Leaf CpuLeaf() {
  constexpr int kRows = 64;
  constexpr int kColumns = 16;
  return {"cpu", kRows, 0, [](const Solve& solve, RecipeBuilder& recipe) {
            emit::KernelBuilder kernel = StartLeafKernel("substitute", solve, kColumns, recipe);
            kernel.Define("ROWS", kRows);
            kernel.Define("COLUMNS", kColumns);
            WriteBody(kernel, cl_text::cpu_substitute);
            kernel.Launch({.groups_per_unit = CeilDiv(ColumnsOf(solve), kColumns)});
          }};
}

void AddPortableLeaf(const Solve& solve, int rows, int columns, const RecipeBuilder& recipe,
                     std::vector<Leaf>& leaves) {
  const DeviceSpec& device = recipe.device();
  const Type type = ComputeTypeOf(solve.b.type);
  const int block = SizeOf(type) == 16 ? 8 : 16;
  const int threads = std::max({64, rows, columns, std::min(256, rows * columns / 16)});
  if (threads > device.max_work_group || SizeOf(type) * rows * columns > int64_t{256} * threads ||
      SizeOf(type) * (block * (rows + columns + 4) + 2 * rows) > device.local_bytes) {
    return;
  }
  const auto plan = [=](const Solve& part, RecipeBuilder& builder) {
    emit::KernelBuilder kernel = StartLeafKernel("substitute", part, columns, builder);
    kernel.Define("ROWS", rows);
    kernel.Define("COLUMNS", columns);
    kernel.Define("THREADS", threads);
    kernel.Define("THREADS_N", threads / std::min(rows, std::max(32, rows / 4)));
    kernel.Define("BLOCK", block);
    WriteBody(kernel, cl_text::substitute);
    kernel.Launch({.group_size = threads, .groups_per_unit = CeilDiv(ColumnsOf(part), columns)});
  };
  // Work-groups share a unit's arithmetic, and hide each other's latency.
  const double groups = std::ceil(ShareOfUnit(solve, columns, recipe));
  const auto height = static_cast<double>(std::min<int64_t>(RowsOf(solve), rows));
  const double weight = (IsDouble(type) ? 2 : 1) * (IsComplex(type) ? 3 : 1);
  const double load = groups * weight * height * rows * (columns + 8) / 200e3;
  const double latency = std::ceil(groups * threads / 512) * (2 + height * 0.12);
  leaves.push_back({fmt::format("{}x{}", rows, columns), rows, load + latency, plan});
}

// A team of `down` warps, each with block x columns of b.
struct Wavefront {
  int down = 1;
  int block = 32;
  int columns = 32;

  int warps() const { return std::max(down, 4); }
  int64_t LocalBytes(Type type) const {
    return int64_t{warps()} * block * ((columns + block + 7) * SizeOf(type) + 16);
  }
};

void PlanWavefront(const Solve& solve, Wavefront shape, RecipeBuilder& recipe) {
  emit::KernelBuilder kernel = StartLeafKernel("wavefront", solve, shape.columns, recipe);
  kernel.Include(emit::PtxFunctions(Capability::kPtx));
  kernel.Define("DOWN", shape.down);
  kernel.Define("WARPS", shape.warps());
  kernel.Define("WARP_M", shape.block);
  kernel.Define("WARP_N", shape.columns);
  if (shape.down > 1) {
    kernel.Define("MMA_K", 8);
    kernel.Include(emit::PtxFunctions(Capability::kMma));
    kernel.Include(cl_text::fragments);
  }
  kernel.Batch();
  DeclareDivisor(kernel, "teams_per_item", CeilDiv(ColumnsOf(solve), shape.columns));
  WriteBody(kernel, cl_text::wavefront);
  kernel.Launch({.group_size = 32 * shape.warps(),
                 .work_per_item = CeilDiv(ColumnsOf(solve), shape.columns),
                 .work_per_unit = shape.warps() / shape.down});
}

// A model, fitted to an H100.
double WavefrontMicroseconds(const Solve& solve, const Wavefront& shape,
                             const RecipeBuilder& recipe) {
  const Type type = solve.b.type;
  const double block = shape.block;
  const double rows = std::min(static_cast<double>(RowsOf(solve)), block * shape.down);
  const double levels = std::ceil(rows / block);
  const double weight = (IsDouble(type) ? 2.6 : 1) * (IsComplex(type) ? 3.2 : 1);
  const double diagonal = block * (block * weight * 5e-4 + 0.02);
  const double update = block * block * shape.columns * (IsComplex(type) ? 4 : 1) * 3.6e-5 + 0.03;
  const double registers = 48 + block * (shape.columns + 16) / 16 * (IsComplex(type) ? 2 : 1) *
                                    (IsDouble(type) ? 1.5 : 1);
  const double resident = std::max(1.0, std::floor(2048 / registers / shape.down));
  const double teams = std::ceil(ShareOfUnit(solve, shape.columns, recipe));
  const double elements = rows * (rows / 2 + 2 * static_cast<double>(ColumnsOf(solve)));
  return Overlapped({teams * levels * (0.015 + 0.2 * diagonal + 0.115 * (levels - 1) * update),
                     std::ceil(teams / resident) * (1.2 + levels * (diagonal + 0.6 * update)),
                     MemoryMicroseconds(elements * static_cast<double>(SizeOf(type)), recipe)});
}

void AddWavefrontLeaves(const Solve& solve, int rows, int columns, const RecipeBuilder& recipe,
                        std::vector<Leaf>& leaves) {
  const Type type = solve.b.type;
  for (const int block : {16, 32}) {
    const Wavefront shape{rows / block, block, columns};
    // The others would spill registers.
    const bool fits = IsComplex(type) ? block == 16 && columns * shape.warps() <= 256
                                      : block * columns * shape.warps() <= 8192;
    if (!fits || block > rows || shape.down > 16 || columns > 32 ||
        shape.LocalBytes(type) > recipe.device().local_bytes) {
      continue;
    }
    leaves.push_back({fmt::format("wave{}x{}b{}", rows, columns, block), rows,
                      WavefrontMicroseconds(solve, shape, recipe),
                      [shape](const Solve& part, RecipeBuilder& builder) {
                        PlanWavefront(part, shape, builder);
                      }});
  }
}

}  // namespace

std::vector<Leaf> LeavesFor(const Solve& solve, const RecipeBuilder& recipe) {
  const DeviceSpec& device = recipe.device();
  const bool by_warps = device.family == Family::kHopper && device.Has(Capability::kPtx) &&
                        device.Has(Capability::kMma) && ComputeTypeOf(solve.b.type) == solve.b.type;
  const auto add = by_warps ? AddWavefrontLeaves : AddPortableLeaf;
  const auto most_rows =
      static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(RowsOf(solve), 16, 256)));
  std::vector<Leaf> leaves;
  for (int rows = most_rows; device.family != Family::kCpu && rows >= std::max(16, most_rows / 8);
       rows /= 2) {
    for (int columns = 8; columns <= 128 && columns < std::max<int64_t>(16, 2 * ColumnsOf(solve));
         columns *= 2) {
      add(solve, rows, columns, recipe, leaves);
    }
  }
  if (leaves.empty()) leaves.push_back(CpuLeaf());
  return leaves;
}

}  // namespace kiln::gemm
