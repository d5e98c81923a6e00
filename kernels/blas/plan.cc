#include "kernels/blas/plan.h"

#include "kernels/blas/call.h"

namespace kiln::blas {

absl::Status PlanBlas(const Blas& blas, RecipeBuilder& recipe) {
  KILN_RETURN_IF_ERROR(CheckFields(blas));
  if (blas.routine >= Routine::kIm2col) return PlanPatches(blas, recipe);
  KILN_ASSIGN_OR_RETURN(const Call call, Declare(blas, recipe));
  const int level = LevelOf(blas.routine);
  if (level == 3) return LowerLevel3(call);
  if (IsLongTrsv(blas)) return LowerLongTrsv(call);
  if (!call.empty) (level == 1 ? LowerLevel1 : LowerLevel2)(call);
  return absl::OkStatus();
}

}  // namespace kiln::blas
