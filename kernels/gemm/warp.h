// Products by mma.sync, the tensor-core instruction of one warp.
#pragma once

#include "kernels/gemm/product_kernel.h"

namespace kiln::gemm {

// The bytes by which the packing kernel tells, for each item, whether it could split it.
struct SplitFlags {
  Memory memory;
  int per_item = 0;

  // Declares what verdict.cl needs, and includes it.
  void Declare(emit::KernelBuilder& kernel) const;
};

// How a factor lies in memory.
struct FactorForm {
  // Its terms, rather than its rows of a or columns of b, are the nearer neighbours.
  bool by_terms = true;
  // Such neighbours are adjacent.
  bool dense = true;
  // The elements that one aligned copy can take.
  int vector = 1;

  // `factor` is a, or b transposed.
  static FactorForm Of(const Operand& factor, const RecipeBuilder& recipe);
};

// A launch takes longer than such a product, so one kernel serves them all.
bool IsSmall(const Product& product, const RecipeBuilder& recipe);

// Computes, in f64, the items of an f32 or c64 product that could not be split.
void PlanUnsplitItems(const Product& product, const SplitFlags& flags, RecipeBuilder& recipe);

}  // namespace kiln::gemm
