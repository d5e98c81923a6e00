#include "kernels/gemm/solve.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <vector>

#include "kernels/core/types.h"
#include "kernels/gemm/leaf.h"
#include "kernels/gemm/matmul.h"
#include "kernels/gemm/method.h"

namespace kiln::gemm {
namespace {

// The leaves, and the products between them.
double Microseconds(const Solve& solve, const Leaf& leaf, const RecipeBuilder& recipe) {
  constexpr double kProductMicroseconds = 7.5;
  const int64_t m = solve.b.layout.extent(0);
  const auto rows = static_cast<double>(m);
  const auto columns = static_cast<double>(solve.b.layout.extent(1));
  const auto leaves = static_cast<double>(CeilDiv(m, leaf.rows));
  const double off_diagonal = rows * std::max(0.0, rows - leaf.rows) / 2;
  const double elements = off_diagonal + std::ceil(std::log2(leaves)) * rows * columns;
  const double flops = (IsComplex(solve.b.type) ? 8 : 2) * off_diagonal * columns;
  // The arithmetic takes as long as one byte for every 17 operations.
  const double bytes = elements * static_cast<double>(SizeOf(solve.b.type)) + flops / 17;
  return leaves * leaf.microseconds + (leaves - 1) * kProductMicroseconds +
         MemoryMicroseconds(bytes, recipe);
}

Leaf ChooseLeaf(const Solve& solve, RecipeBuilder& recipe) {
  std::vector<Leaf> leaves = LeavesFor(solve, recipe);
  std::ranges::stable_sort(leaves, {},
                           [&](const Leaf& leaf) { return Microseconds(solve, leaf, recipe); });
  std::vector<std::string> names;
  names.reserve(leaves.size());
  for (const Leaf& leaf : leaves) names.push_back(leaf.name);
  const auto size = [&](int axis) { return std::bit_floor<uint64_t>(solve.b.layout.extent(axis)); };
  return leaves[recipe.Choose(
      fmt::format("trsm {} {}x{} x{}", NameOf(solve.b.type), size(0), size(1), recipe.job().batch),
      std::move(names))];
}

// Solves one half of the unknowns, subtracts their share from the other half, and solves that.
// No block is ever inverted, so the error is that of substitution.
void PlanHalves(const Solve& solve, const Leaf& leaf, Workspace& workspace) {
  const int64_t m = solve.b.layout.extent(0);
  if (m <= leaf.rows) {
    leaf.plan(solve, workspace.recipe());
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
