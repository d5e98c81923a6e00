// The kernels among which PlanGemv chooses. Each takes a Gemv with `outputs` and `terms` set, whose
// y holds just the outputs.
#pragma once

#include "kernels/blas/gemv.h"

namespace kiln::blas {

// These two return false, and plan nothing, if the product does not suit them.
// A large symmetric or Hermitian triangle, read once.
bool PlanTiledSymv(const Gemv& gemv, RecipeBuilder& recipe);
// Short lines that lie close together, by way of local memory.
bool PlanStagedGemv(const Gemv& gemv, RecipeBuilder& recipe);

// Bit f: form f of gemv.cl takes the conjugate of what is stored.
int ConjugatedForms(const Gemv& gemv);
// GROUP, FIRST_FORM, LAST_FORM, alpha, beta, `outputs` and `conjugated_forms`.
void DeclareForms(BlasKernel& kernel, const Gemv& gemv);

// The product with a copy of x, for one in place whose work-groups would overwrite each other's
// terms.
Gemv WithOwnTerms(Gemv gemv, RecipeBuilder& recipe);
// Scratch for `parts` vectors of sums, one after another.
Operand AddPartialSums(const Gemv& gemv, int64_t parts, RecipeBuilder& recipe);
// y = alpha * (the sum of the parts) + beta * y.
void PlanSumOfPartials(const Gemv& gemv, const Operand& partial, RecipeBuilder& recipe);

}  // namespace kiln::blas
