#include "kernels/gemm/structured.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>

#include "kernels/core/types.h"
#include "kernels/gemm/method.h"
#include "kernels/gemm/structured_product.cl.h"
#include "kernels/gemm/warp.h"

namespace kiln::gemm {
namespace {

// Of one warp's tile of c.
constexpr int kSide = 16;
// The warps of a work-group cover a triangle.
constexpr int64_t kLargestTriangle = 16 * kSide;
constexpr int64_t kLargestSymmetric = 2048;
constexpr int64_t kMostColumns = 1 << 24;

bool IsTriangular(const Product& product) {
  return product.a.structure.kind == Structure::Kind::kTriangular;
}

int StepTerms(Type type) { return static_cast<int>(128 / SizeOf(ComputeTypeOf(type))); }

// A model, fitted to an H100, of this kernel and of the copies and the product that it replaces.
bool IsFasterThanCopying(const Product& product, const RecipeBuilder& recipe) {
  const Type type = product.type();
  const bool triangular = IsTriangular(product);
  const auto m = static_cast<double>(product.m());
  const auto size = static_cast<double>(SizeOf(type));
  const double a_bytes = m * m * size;
  const double b_bytes = m * static_cast<double>(product.n()) * size;
  const double multiply_adds =
      static_cast<double>(RoundUp(product.m(), kSide) * RoundUp(product.n(), kSide)) *
      (triangular ? m / 2 + kSide : m) * static_cast<double>(recipe.job().batch);
  const double direct =
      Overlapped({2 + 0.5 * m / StepTerms(type), multiply_adds * (IsComplex(type) ? 2.5 : 1) / 7e6,
                  MemoryMicroseconds(a_bytes / 2 + 2 * b_bytes, recipe)});
  const double rate = size == 2 ? 80e6 : IsComplex(type) ? 5e6 : 20e6;
  const double copying = (triangular ? 18 : 10) + multiply_adds / rate +
                         MemoryMicroseconds(2.5 * a_bytes + (triangular ? 4 : 2) * b_bytes, recipe);
  return direct < copying;
}

void LaunchStructured(const Product& product, RecipeBuilder& recipe) {
  const Structure& structure = product.a.structure;
  const bool triangular = IsTriangular(product);
  int64_t levels = CeilDiv(product.m(), kSide);
  if (triangular) levels = static_cast<int64_t>(std::bit_ceil<uint64_t>(levels));
  const int warps = triangular ? std::max(4, static_cast<int>(levels)) : 4;
  const int64_t strips = CeilDiv(product.n(), kSide);
  emit::KernelBuilder kernel(recipe, fmt::format("gemm_mma_structured_{}", NameOf(product.type())));
  DeclareOutput(kernel, product);
  DeclareFactors(kernel, product);
  kernel.Define("WARP_M", kSide);
  kernel.Define("WARP_N", kSide);
  DeclareFragments(kernel, product, 8);
  kernel.Define("TILE_K", StepTerms(product.type()));
  kernel.Define("WARPS", warps);
  kernel.Define("IS_TRIANGULAR", triangular);
  kernel.Int("is_lower", structure.triangle == Triangle::kLower);
  kernel.Int("is_hermitian", structure.kind == Structure::Kind::kHermitian);
  kernel.Int("has_unit_diagonal", structure.unit_diagonal);
  DeclareDivisor(kernel, "levels", levels);
  DeclareDivisor(kernel, "strips_per_item", strips);
  kernel.Batch();
  WriteBody(kernel, cl_text::structured_product);
  kernel.Launch(
      {.group_size = 32 * warps, .work_per_item = levels * strips, .work_per_unit = warps});
  recipe.LimitSlice((std::numeric_limits<int32_t>::max() - warps) / (levels * strips));
  recipe.AddFlops(product.Flops());
}

}  // namespace

bool PlanStructuredProduct(Product product, RecipeBuilder& recipe) {
  using Kind = Structure::Kind;
  if (product.a.structure.kind == Kind::kGeneral) product = product.Transposed();
  const bool are_plain = product.a.type == product.b.type && product.a.type == product.c.type &&
                         !product.a.imaginary && !product.b.imaginary && product.epilogue.empty();
  if (product.a.structure.kind == Kind::kGeneral || product.b.structure.kind != Kind::kGeneral ||
      !are_plain || !SuitsWarps(product, recipe.device()) || product.n() > kMostColumns ||
      product.m() > (IsTriangular(product) ? kLargestTriangle : kLargestSymmetric)) {
    return false;
  }
  std::vector<std::string> variants = {"in place", "copied"};
  if (!IsFasterThanCopying(product, recipe)) std::swap(variants[0], variants[1]);
  const std::string key = fmt::format("{} {} {}x{} x{}", IsTriangular(product) ? "trmm" : "symm",
                                      NameOf(product.type()), std::bit_floor<uint64_t>(product.m()),
                                      std::bit_floor<uint64_t>(product.n()), recipe.job().batch);
  if (variants[recipe.Choose(key, variants)] == "copied") return false;
  LaunchStructured(product, recipe);
  return true;
}

}  // namespace kiln::gemm
