// Products of a vector and a large symmetric or Hermitian matrix.
#include <algorithm>

#include "kernels/blas/gemv_kernels.h"
#include "kernels/blas/symv.cl.h"
#include "kernels/core/types.h"

namespace kiln::blas {

bool PlanTiledSymv(const Gemv& gemv, RecipeBuilder& recipe) {
  constexpr int kGroup = 256;
  const StoredMatrix& a = gemv.a;
  const int64_t n = a.lines;
  const int64_t size = SizeOf(ComputeTypeOf(a.storage.type));
  const int tile = size <= 4 ? 256 : 128;
  const int64_t tiles = CeilDiv(n, tile);
  if (gemv.mirror == Gemv::Mirror::kNothing || std::max(a.before, a.after) < n - 1) return false;
  const int64_t groups = tiles * (tiles + 1) / 2;
  // A batch fills the device too, unless most of its tiles are empty.
  const int64_t items = 2 * n >= 3 * int64_t{tile} ? recipe.job().batch : 1;
  if (GroupSize(recipe.device()) != kGroup || tiles < 2 ||
      groups < CeilDiv(recipe.device().compute_units, items)) {
    return false;
  }
  const Operand partial = AddPartialSums(gemv, tiles, recipe);
  BlasKernel kernel(recipe, "symv", a.storage.type);
  kernel.Define("GROUP", kGroup);
  kernel.Define("TILE", tile);
  kernel.Define("CONJUGATED_FORMS", ConjugatedForms(gemv));
  kernel.Matrix("a", a);
  kernel.Fetching("a");
  kernel.Vector("x", gemv.x, Access::kRead);
  kernel.Array("partial", partial, Access::kWrite);
  kernel.Long("n", n);
  kernel.Int("tiles", static_cast<int32_t>(tiles));
  kernel.Int("leading", a.before > 0 ? 1 : 0);
  kernel.body().Text(cl_text::symv);
  kernel.Launch({kGroup, groups});
  PlanSumOfPartials(gemv, partial, recipe);
  return true;
}

}  // namespace kiln::blas
