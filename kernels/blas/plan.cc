#include "kernels/blas/plan.h"

#include "kernels/blas/call.h"
#include "kernels/signature/routines.h"

namespace kiln::blas {

absl::Status PlanBlas(const Blas& blas, RecipeBuilder& recipe) {
  using enum RoutineKind;
  KILN_RETURN_IF_ERROR(CheckFields(blas));
  const RoutineKind kind = KindOf(blas.routine);
  if (kind == kPatches) return PlanPatches(blas, recipe);
  KILN_ASSIGN_OR_RETURN(const Call call, Declare(blas, recipe));
  if (kind == kProduct) return LowerProduct(call);
  if (call.empty) return absl::OkStatus();
  if (kind == kSolve) return LowerSolve(call);
  if (kind == kVectorTriangle) return LowerVectorTriangle(call);
  if (kind == kMap) LowerMap(call);
  if (kind == kReduction || kind == kSearch) LowerReduction(call);
  if (kind == kVectorProduct) LowerVectorProduct(call);
  if (kind == kOuterProduct) LowerOuterProduct(call);
  if (kind == kMatrixSum) LowerMatrixSum(call);
  return absl::OkStatus();
}

}  // namespace kiln::blas
