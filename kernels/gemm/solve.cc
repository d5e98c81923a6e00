#include "kernels/gemm/solve.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include "kernels/core/types.h"
#include "kernels/gemm/cpu_substitute.cl.h"
#include "kernels/gemm/inverse.cl.h"
#include "kernels/gemm/matmul.h"
#include "kernels/gemm/product_kernel.h"
#include "kernels/gemm/substitute.cl.h"

namespace kiln::gemm {
namespace {

// The part of b that one work-group solves by substitution.
struct Leaf {
  int rows = 64;
  int columns = 16;
  // One work-item selects the CPU's kernel.
  int threads = 1;
  int threads_across = 1;
  int block = 16;
};

int64_t LocalBytes(const Leaf& leaf, Type type) {
  return SizeOf(type) * (leaf.block * (leaf.rows + leaf.columns + 4) + 2 * leaf.rows);
}

// The legal leaves, the default first.
std::vector<Leaf> LeavesFor(const Solve& solve, const RecipeBuilder& recipe) {
  const DeviceSpec& device = recipe.device();
  const Type type = ComputeTypeOf(solve.b.type);
  const int64_t m = solve.b.layout.extent(0);
  const int64_t n = solve.b.layout.extent(1);
  const int block = SizeOf(type) == 16 ? 8 : 16;
  const int most_rows = std::max<int>(16, std::bit_ceil<uint64_t>(std::min<int64_t>(m, 256)));
  std::vector<std::pair<double, Leaf>> ranked;
  for (int rows = most_rows; rows >= 16 && ranked.size() < 6; rows /= 2) {
    for (int columns = 8; columns <= 128; columns *= 2) {
      const int threads = std::max({64, rows, columns, std::min(256, rows * columns / 16)});
      const Leaf leaf{rows, columns, threads, threads / std::min(rows, std::max(32, rows / 4)),
                      block};
      if (device.family == Family::kCpu || threads > device.max_work_group ||
          LocalBytes(leaf, type) > device.local_bytes ||
          SizeOf(type) * rows * columns > 256 * threads || (columns > 8 && columns >= 2 * n)) {
        continue;
      }
      // In microseconds, roughly: work-groups share a unit's arithmetic and hide each other's
      // latency, and each further leaf brings a product.
      const double groups =
          std::ceil(static_cast<double>(CeilDiv(n, columns)) *
                    static_cast<double>(recipe.job().batch) / device.compute_units);
      const auto height = static_cast<double>(std::min<int64_t>(m, rows));
      const double weight = (IsDouble(type) ? 2 : 1) * (IsComplex(type) ? 3 : 1);
      const double load = groups * weight * height * rows * (columns + 8) / 200e3;
      const double latency = std::ceil(groups * threads / 512) * (2 + height * 0.04);
      const auto leaves = static_cast<double>(CeilDiv(m, rows));
      ranked.emplace_back(leaves * (load + latency) + (leaves - 1) * 8, leaf);
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, Leaf>::first);
  std::vector<Leaf> leaves;
  leaves.reserve(ranked.size());
  for (const auto& [microseconds, leaf] : ranked) leaves.push_back(leaf);
  if (leaves.empty()) leaves.emplace_back();
  return leaves;
}

Leaf ChooseLeaf(const Solve& solve, RecipeBuilder& recipe) {
  const std::vector<Leaf> leaves = LeavesFor(solve, recipe);
  std::vector<std::string> names;
  names.reserve(leaves.size());
  for (const Leaf& leaf : leaves) names.push_back(fmt::format("{}x{}", leaf.rows, leaf.columns));
  const auto size = [&](int axis) { return std::bit_floor<uint64_t>(solve.b.layout.extent(axis)); };
  return leaves[recipe.Choose(
      fmt::format("trsm {} {}x{} x{}", NameOf(solve.b.type), size(0), size(1), recipe.job().batch),
      std::move(names))];
}

void PlanSubstitution(Solve solve, const Leaf& leaf, RecipeBuilder& recipe) {
  const Type type = ComputeTypeOf(solve.b.type);
  const int64_t m = solve.b.layout.extent(0);
  const int64_t n = solve.b.layout.extent(1);
  // Read from its last element, an upper triangle is a lower one.
  if (solve.a.structure.triangle == Triangle::kUpper) {
    solve.a.layout = solve.a.layout.Reversed(0).Reversed(1);
    solve.b.layout = solve.b.layout.Reversed(0);
  }
  emit::KernelBuilder kernel(recipe, fmt::format("trsm_substitute_{}", NameOf(solve.b.type)));
  DeclareValues(kernel, type);
  kernel.Define("SMALLEST_NORMAL", IsDouble(type) ? "DBL_MIN" : "FLT_MIN");
  kernel.Include(cl_text::inverse);
  kernel.Define("ROWS", leaf.rows);
  kernel.Define("COLUMNS", leaf.columns);
  kernel.Define("THREADS", leaf.threads);
  kernel.Define("THREADS_N", leaf.threads_across);
  kernel.Define("BLOCK", leaf.block);
  kernel.Scalar("a_sign", Coefficient::Constant(solve.a.conjugate ? -1 : 1), RealOf(type));
  solve.a.conjugate = false;
  DeclareMatrix(kernel, "a", solve.a, Access::kRead, type);
  DeclareMatrix(kernel, "b", solve.b, Access::kReadWrite, type);
  kernel.Int("m", static_cast<int32_t>(m));
  kernel.Long("n", n);
  kernel.Int("has_unit_diagonal", solve.a.structure.unit_diagonal);
  kernel.Int("is_scaled", solve.alpha.scalar || solve.alpha.factor != 1.0);
  kernel.Scalar("alpha", solve.alpha, type);
  WriteBody(kernel, leaf.threads == 1 ? cl_text::cpu_substitute : cl_text::substitute);
  kernel.Launch({.group_size = leaf.threads, .groups_per_unit = CeilDiv(n, leaf.columns)});
  recipe.AddFlops((IsComplex(type) ? 4.0 : 1.0) * static_cast<double>(m * m * n));
}

// Solves one half of the unknowns, subtracts their share from the other half, and solves that.
// No block is ever inverted, so the error is that of substitution.
void PlanHalves(const Solve& solve, const Leaf& leaf, Workspace& workspace) {
  const int64_t m = solve.b.layout.extent(0);
  if (m <= leaf.rows) {
    PlanSubstitution(solve, leaf, workspace.recipe());
    return;
  }
  const int64_t cut = CeilDiv(m, leaf.rows) / 2 * leaf.rows;
  Range early{0, cut};
  Range late{cut, m};
  if (solve.a.structure.triangle == Triangle::kUpper) std::swap(early, late);
  const auto a_block = [&](Range rows, Range columns) {
    return solve.a.Sliced(0, rows.begin, rows.size()).Sliced(1, columns.begin, columns.size());
  };
  const auto b_rows = [&](Range rows) { return solve.b.Sliced(0, rows.begin, rows.size()); };
  PlanHalves({a_block(early, early), b_rows(early), solve.alpha}, leaf, workspace);
  PlanProduct({.a = a_block(late, early),
               .b = b_rows(early),
               .c = b_rows(late),
               .alpha = Coefficient::Constant(-1),
               .beta = solve.alpha},
              workspace);
  PlanHalves({a_block(late, late), b_rows(late)}, leaf, workspace);
}

}  // namespace

absl::Status PlanSolve(const Solve& solve, RecipeBuilder& recipe) {
  if (solve.b.layout.Count() == 0) return absl::OkStatus();
  if (recipe.IsZero(solve.alpha)) {
    return PlanMatmul({.a = solve.a, .b = solve.b, .c = solve.b, .alpha = solve.alpha}, recipe);
  }
  KILN_RETURN_IF_ERROR(CheckFits(solve.a, "a", recipe.device()));
  KILN_RETURN_IF_ERROR(CheckFits(solve.b, "b", recipe.device()));
  Workspace workspace(recipe);
  PlanHalves(solve, ChooseLeaf(solve, recipe), workspace);
  return absl::OkStatus();
}

}  // namespace kiln::gemm
