#include "kernels/gemm/passes.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "kernels/core/types.h"
#include "kernels/gemm/expand.cl.h"
#include "kernels/gemm/mend.cl.h"
#include "kernels/gemm/product_kernel.h"
#include "kernels/gemm/sum_parts.cl.h"

namespace kiln::gemm {
namespace {

int GroupSize(const DeviceSpec& device) {
  return static_cast<int>(std::bit_floor(std::min<unsigned>(256, device.max_work_group)));
}

Operand ExpandByRows(const Operand& matrix, Type type, Workspace::Use use, Workspace& workspace) {
  constexpr int kSide = 32;
  const int64_t rows = matrix.layout.extent(0);
  const int64_t columns = matrix.layout.extent(1);
  const int64_t pitch = RoundUp(columns, kVectorBytes / SizeOf(type));
  const int64_t bytes = rows * pitch * SizeOf(type);
  const bool shared = !matrix.listed && matrix.distance == 0;
  Operand copy{.memory = workspace.Reserve(use, shared ? Scratch{bytes, 0} : Scratch{0, bytes}),
               .type = type,
               .layout = {.axes = {{rows, pitch}, {columns, 1}}},
               .distance = shared ? 0 : rows * pitch};

  using Kind = Structure::Kind;
  const Structure& structure = matrix.structure;
  const Diagonals stored =
      structure.kind == Kind::kGeneral ? Diagonals{} : Diagonals::Of(structure.triangle);
  const int threads =
      workspace.device().family == Family::kCpu ? 1 : std::min(128, GroupSize(workspace.device()));
  emit::KernelBuilder kernel(workspace.recipe(), fmt::format("gemm_expand_{}", NameOf(type)));
  DeclareValues(kernel, type);
  kernel.Define("SIDE", kSide);
  kernel.Define("THREADS", threads);
  kernel.Define("PASSES_AT_ONCE", threads == 1 ? 1 : 8);
  kernel.Define("REACH", kFarthestReach);
  DeclareDivisor(kernel, "squares", CeilDiv(rows, kSide) * CeilDiv(columns, kSide));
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
  WriteBody(kernel, cl_text::expand);
  kernel.Launch({.group_size = threads,
                 .work_per_item = shared ? 0 : 1,
                 .groups_per_unit = CeilDiv(rows, kSide) * CeilDiv(columns, kSide)});
  return copy;
}

}  // namespace

Operand PlanExpansion(const Operand& matrix, Type type, Workspace::Use use, Workspace& workspace) {
  // A long, thin matrix is written along its length, or padding would multiply its size.
  const Layout& layout = matrix.layout;
  const bool by_rows = std::min(layout.extent(0), layout.extent(1)) < 32
                           ? layout.extent(1) >= layout.extent(0)
                           : std::abs(layout.stride(1)) <= std::abs(layout.stride(0));
  return by_rows ? ExpandByRows(matrix, type, use, workspace)
                 : ExpandByRows(matrix.Transposed(), type, use, workspace).Transposed();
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

void PlanMending(Product product, RecipeBuilder& recipe) {
  constexpr int kRows = 64;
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
  WriteBody(kernel, cl_text::mend);
  const int threads = GroupSize(recipe.device());
  kernel.Launch({.group_size = threads,
                 .work_per_item = CeilDiv(product.m(), kRows) * product.n(),
                 .work_per_unit = threads});
}

}  // namespace kiln::gemm
