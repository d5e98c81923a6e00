#include "kernels/gemm/matmul.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/gemm/method.h"
#include "kernels/gemm/passes.h"
#include "kernels/gemm/structured.h"

namespace kiln::gemm {
namespace {

// Kernels count the elements of a block in an int.
constexpr int64_t kMaxBlockElements = int64_t{1} << 28;
constexpr int64_t kBlockStep = 256;

// The work that takes a few milliseconds, so that other jobs get their turn between launches.
double FlopsPerLaunch(const DeviceSpec& device, Type type) {
  if (device.family == Family::kCpu) return 0x1p33;
  if (!device.Has(Capability::kWgmma)) return 0x1p36;
  return SizeOf(type) == 2 ? 0x1p42 : IsDouble(type) ? 0x1.2p38 : 0x1.2p39;
}

// The type that both factors are read in.
Type FactorType(const Matmul& matmul) {
  const Type a = matmul.a.type;
  const Type b = matmul.b.type;
  const bool wide = IsDouble(a) || IsDouble(b) || IsDouble(matmul.c.type);
  if (a == b && a != Type::kC32 && wide == IsDouble(a)) return a;
  const Type real = wide ? Type::kF64 : Type::kF32;
  return IsComplex(a) || IsComplex(b) ? ComplexOf(real) : real;
}

// Kernels take general factors of one type, which are not also the result.
bool NeedsCopy(const Operand& factor, const Matmul& matmul) {
  return factor.structure.kind != Structure::Kind::kGeneral || factor.type != FactorType(matmul) ||
         factor.imaginary || factor.memory == matmul.c.memory;
}

Diagonals NonzeroDiagonals(const Operand& factor) {
  const bool triangular = factor.structure.kind == Structure::Kind::kTriangular;
  return triangular ? Diagonals::Of(factor.structure.triangle) : Diagonals{};
}

// Halves the longer side of c until a block suits one launch.
void PlanBlocks(const Product& product, Workspace& workspace) {
  RecipeBuilder& recipe = workspace.recipe();
  const int64_t m = product.m();
  const int64_t n = product.n();
  if (product.c_stored.low >= n || product.c_stored.high <= -m) return;
  const double budget = FlopsPerLaunch(recipe.device(), product.type());
  if (m * n > kMaxBlockElements || (product.Flops() > budget && std::max(m, n) > 4 * kBlockStep)) {
    const int64_t half = RoundUp(std::max(m, n) / 2, kBlockStep);
    const Product whole = PlanCopies(product, recipe);
    PlanBlocks(m >= n ? whole.Block(0, half, 0, n) : whole.Block(0, m, 0, half), workspace);
    PlanBlocks(m >= n ? whole.Block(half, m - half, 0, n) : whole.Block(0, m, half, n - half),
               workspace);
    return;
  }
  if (product.k() == 0) {
    PlanSumOfParts(product, product.c.memory, 0, recipe);
    return;
  }
  recipe.AddFlops(product.Flops() * product.Density());
  recipe.LimitSlice(static_cast<int64_t>(budget / product.Flops()));
  PlanBestMethod(product, workspace);
}

}  // namespace

void PlanProduct(Product product, Workspace& workspace) {
  // Kernels write along the rows of c.
  const Layout& c = product.c.layout;
  const bool by_columns = std::abs(c.stride(0)) == std::abs(c.stride(1))
                              ? c.extent(0) > c.extent(1)
                              : std::abs(c.stride(0)) < std::abs(c.stride(1));
  if (by_columns) product = product.Transposed();
  PlanBlocks(product, workspace);
}

absl::Status PlanMatmul(const Matmul& matmul, RecipeBuilder& recipe) {
  if (matmul.c.layout.Count() == 0) return absl::OkStatus();
  KILN_RETURN_IF_ERROR(CheckFits(matmul.c, "c", recipe.device()));
  Workspace workspace(recipe);
  Product product{.c = matmul.c,
                  .alpha = matmul.alpha,
                  .beta = matmul.beta,
                  .epilogue = matmul.epilogue,
                  .math = matmul.math};
  const Structure& structure = matmul.c.structure;
  if (structure.kind != Structure::Kind::kGeneral) {
    product.c_stored = Diagonals::Of(structure.triangle);
  }
  if (structure.kind == Structure::Kind::kHermitian) product.real_diagonal = 0;

  if (matmul.a.layout.extent(1) == 0 || recipe.IsZero(matmul.alpha)) {
    product.a = {.type = FactorType(matmul), .layout = {.axes = {{product.m(), 0}, {0, 0}}}};
    product.b = {.type = FactorType(matmul), .layout = {.axes = {{0, 0}, {product.n(), 0}}}};
    product.alpha = Coefficient::Constant(0);
  } else {
    KILN_RETURN_IF_ERROR(CheckFits(matmul.a, "a", recipe.device()));
    KILN_RETURN_IF_ERROR(CheckFits(matmul.b, "b", recipe.device()));
    product.a = matmul.a;
    product.b = matmul.b;
    if (PlanStructuredProduct(product, recipe)) return absl::OkStatus();
    const auto copy_of = [&](const Operand& factor, Workspace::Use use) {
      return ReserveCopy(factor, FactorType(matmul), use, workspace);
    };
    if (NeedsCopy(matmul.a, matmul)) {
      product.a_original = std::exchange(product.a, copy_of(matmul.a, Workspace::Use::kA));
    }
    if (NeedsCopy(matmul.b, matmul)) {
      product.b_original = std::exchange(product.b, copy_of(matmul.b, Workspace::Use::kB));
    }
    product.a_nonzero = NonzeroDiagonals(matmul.a);
    product.b_nonzero = NonzeroDiagonals(matmul.b);
  }
  PlanProduct(product, workspace);
  if (product.a_nonzero.IsBounded() || product.b_nonzero.IsBounded()) {
    PlanMending(std::move(product), workspace);
  }
  return absl::OkStatus();
}

}  // namespace kiln::gemm
