#include "kernels/gemm/passes.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/emit/sizes.h"
#include "kernels/gemm/expand.cl.h"
#include "kernels/gemm/mend.cl.h"
#include "kernels/gemm/product_kernel.h"
#include "kernels/gemm/sum_parts.cl.h"

namespace kiln::gemm {
namespace {

using emit::GroupSize;

// The rows of `copy` are dense.
void PlanExpansion(const Operand& matrix, const Operand& copy,
                   const std::optional<SplitFlags>& flags, RecipeBuilder& recipe) {
  constexpr int kSide = 32;
  const Type type = copy.type;
  const int64_t rows = matrix.layout.extent(0);
  const int64_t columns = matrix.layout.extent(1);
  const int64_t squares = CeilDiv(rows, kSide) * CeilDiv(columns, kSide);
  const bool shared = copy.distance == 0;
  using Kind = Structure::Kind;
  const Structure& structure = matrix.structure;
  const Diagonals stored =
      structure.kind == Kind::kGeneral ? Diagonals{} : Diagonals::Of(structure.triangle);
  const int threads =
      recipe.device().family == Family::kCpu ? 1 : std::min(128, GroupSize(recipe.device()));
  emit::KernelBuilder kernel(recipe, fmt::format("gemm_expand_{}", NameOf(type)));
  DeclareValues(kernel, type);
  kernel.Define("SIDE", kSide);
  kernel.Define("THREADS", threads);
  kernel.Define("PASSES_AT_ONCE", threads == 1 ? 1 : 8);
  kernel.Define("REACH", kFarthestReach);
  DeclareDivisor(kernel, "squares", squares);
  DeclareDivisor(kernel, "squares_across", CeilDiv(columns, kSide));
  DeclareMatrix(kernel, "source", matrix, Access::kRead, type);
  DeclareMatrix(kernel, "copy", copy, Access::kWrite, type);
  kernel.Long("rows", rows);
  kernel.Long("columns", columns);
  kernel.Long("low", stored.low);
  kernel.Long("high", stored.high);
  kernel.Int("is_mirrored", structure.kind != Kind::kTriangular);
  kernel.Int("is_hermitian", structure.kind == Kind::kHermitian);
  kernel.Int("has_unit_diagonal", structure.unit_diagonal);
  Grid grid{.group_size = threads, .work_per_item = shared ? 0 : 1, .groups_per_unit = squares};
  if (flags && !shared) {
    kernel.Define("ONLY_UNSPLIT_ITEMS", 1);
    DeclareSplitFlags(kernel, *flags);
    kernel.Batch();
    grid.max_groups = int64_t{4} * recipe.device().compute_units;
  }
  recipe.LimitSlice(std::numeric_limits<int32_t>::max() / squares);
  WriteBody(kernel, cl_text::expand);
  kernel.Launch(grid);
}

// A long, thin matrix is written along its length, or padding would multiply its size.
bool IsCopiedByRows(const Layout& layout) {
  if (std::min(layout.extent(0), layout.extent(1)) < 32)
    return layout.extent(1) >= layout.extent(0);
  return std::abs(layout.stride(1)) <= std::abs(layout.stride(0));
}

}  // namespace

Operand ReserveCopy(const Operand& matrix, Type type, Workspace::Use use, Workspace& workspace) {
  const bool by_rows = IsCopiedByRows(matrix.layout);
  const int64_t lines = matrix.layout.extent(by_rows ? 0 : 1);
  const int64_t length = matrix.layout.extent(by_rows ? 1 : 0);
  const int64_t pitch = RoundUp(length, kVectorBytes / SizeOf(type));
  const int64_t bytes = lines * pitch * SizeOf(type);
  const bool shared = !matrix.listed && matrix.distance == 0;
  const Operand copy{
      .memory = workspace.Reserve(use, shared ? Scratch{bytes, 0} : Scratch{0, bytes}),
      .type = type,
      .layout = {.axes = {{lines, pitch}, {length, 1}}},
      .distance = shared ? 0 : lines * pitch};
  return by_rows ? copy : copy.Transposed();
}

Product PlanCopies(Product product, RecipeBuilder& recipe, const std::optional<SplitFlags>& flags) {
  const auto fill = [&](const Operand& copy, const std::optional<Operand>& original) {
    if (!original) return;
    if (copy.layout.stride(1) == 1) return PlanExpansion(*original, copy, flags, recipe);
    PlanExpansion(original->Transposed(), copy.Transposed(), flags, recipe);
  };
  fill(product.a, std::exchange(product.a_original, {}));
  fill(product.b, std::exchange(product.b_original, {}));
  return product;
}

void PlanSumOfParts(const Product& product, Memory partial_sums, int parts, RecipeBuilder& recipe) {
  const int threads = GroupSize(recipe.device());
  const bool on_cpu = recipe.device().family == Family::kCpu;
  const int lanes = parts >= 16 && threads >= 64 && !on_cpu ? 8 : 1;
  emit::KernelBuilder kernel(recipe, fmt::format("gemm_sum_parts_{}", NameOf(product.type())));
  DeclareOutput(kernel, product);
  kernel.Define("THREADS", threads);
  kernel.Define("LANES", lanes);
  kernel.Define("LOADS_IN_FLIGHT", on_cpu ? 1 : 8);
  kernel.Pointer("partial_sums", partial_sums, ComputeTypeOf(product.type()), Access::kRead);
  kernel.Int("parts", parts);
  WriteBody(kernel, cl_text::sum_parts);
  kernel.Launch({.group_size = threads,
                 .groups_per_unit = CeilDiv(product.m() * product.n(), threads / lanes)});
}

void PlanMending(Product product, const Workspace& workspace) {
  constexpr int kRows = 64;
  RecipeBuilder& recipe = workspace.recipe();
  if (product.b_nonzero.IsBounded()) product = product.Transposed();
  // Read from its last element, an upper triangle is a lower one.
  if (product.a_nonzero.low == 0) {
    product.a.layout = product.a.layout.Reversed(0).Reversed(1);
    product.b.layout = product.b.layout.Reversed(0);
    product.c.layout = product.c.layout.Reversed(0);
  }
  const Type type = product.type();
  emit::KernelBuilder kernel(recipe, fmt::format("gemm_mend_{}", NameOf(type)));
  DeclareValues(kernel, type);
  DeclareFactors(kernel, product);
  DeclareMatrix(kernel, "c", product.c, Access::kReadWrite, type);
  kernel.Define("ROWS", kRows);
  kernel.Long("m", product.m());
  kernel.Long("n", product.n());
  kernel.Scalar("alpha", product.alpha, type);
  kernel.Batch();
  kernel.Define("ONLY_UNSPLIT_ITEMS", workspace.copied_items.has_value());
  if (workspace.copied_items) DeclareSplitFlags(kernel, *workspace.copied_items);
  WriteBody(kernel, cl_text::mend);
  const int threads = GroupSize(recipe.device());
  kernel.Launch({.group_size = threads,
                 .work_per_item = CeilDiv(product.m(), kRows) * product.n(),
                 .work_per_unit = threads});
}

}  // namespace kiln::gemm
