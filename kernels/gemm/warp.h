// Products by mma.sync, the tensor-core instruction of one warp.
#pragma once

#include "kernels/gemm/product_kernel.h"

namespace kiln::gemm {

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

// Whether the device's mma.sync serves the product's type.
bool SuitsWarps(const Product& product, const DeviceSpec& device);

// Includes fragments.cl, for instructions of this many terms. It needs WARP_M and WARP_N.
void DeclareFragments(emit::KernelBuilder& kernel, const Product& product, int terms);

// A launch takes longer than such a product, so one kernel serves them all.
bool IsSmall(const Product& product, const RecipeBuilder& recipe);

// Computes, in f64, the items of an f32 or c64 product that could not be split.
void PlanUnsplitItems(const Product& product, const SplitFlags& flags, RecipeBuilder& recipe);

}  // namespace kiln::gemm
