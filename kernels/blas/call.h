// A validated call with its operands and scalars declared, and the ways to lower one.
#pragma once

#include <vector>

#include "kernels/blas/parts.h"
#include "kernels/signature/signature.h"

namespace kiln::blas {

struct Call {
  const Blas& blas;
  RecipeBuilder& recipe;
  BlasSignature signature;
  // In the job's order. A vector has one axis; a general or triangular matrix has {row, column}.
  std::vector<Operand> operands;
  std::vector<Factor> scalars;
  // The routine returns at once, and touches nothing.
  bool empty = false;

  bool IsZero(const Factor& factor) const { return !factor.array && recipe.IsZero(factor.value); }
  StoredMatrix Stored(int array) const;
};

// Checks the fields that do not depend on the routine.
absl::Status CheckFields(const Blas& blas);
// The entry of Blas::distances for the job's operand `index`, if there is one.
std::optional<int64_t> DistanceOf(const Blas& blas, size_t index);
absl::Status CheckDistanceCount(const Blas& blas, size_t operands);
absl::StatusOr<Call> Declare(const Blas& blas, RecipeBuilder& recipe);
// The steps of Blas::epilogue, on the matrix `result`.
absl::StatusOr<std::vector<PointwiseStep>> DeclareEpilogue(const Blas& blas, const Operand& result,
                                                           RecipeBuilder& recipe);

// One for each RoutineKind. Only LowerProduct takes an empty call, whose epilogue it declares.
void LowerMap(const Call& call);
// Searches too.
void LowerReduction(const Call& call);
void LowerVectorProduct(const Call& call);
absl::Status LowerVectorTriangle(const Call& call);
void LowerOuterProduct(const Call& call);
absl::Status LowerProduct(const Call& call);
absl::Status LowerSolve(const Call& call);
void LowerMatrixSum(const Call& call);
// A TRSV as a TRSM of one column.
absl::Status LowerLongTrsv(const Call& call);
// IM2COL, COL2IM and CONVGEMM, which declare their own operands.
absl::Status PlanPatches(const Blas& blas, RecipeBuilder& recipe);

}  // namespace kiln::blas
