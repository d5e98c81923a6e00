// What the kernels of a product have in common: its tiles, its factors and the store of c.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/emit/kernel_builder.h"
#include "kernels/gemm/product.h"

namespace kiln::gemm {

// Bounds the width of any tile plus its terms, and so how far past a diagonal a kernel reads.
inline constexpr int kFarthestReach = 320;

struct TileSize {
  int m = 1;
  int n = 1;
  int k = 1;

  int64_t CountIn(const Product& product) const;
  // Of c, in a tile.
  double MeanRows(const Product& product) const;
  double MeanColumns(const Product& product) const;
};

// The types `value` and `real` in which `type` is computed, IS_COMPLEX, IS_DOUBLE, ONE, MUL and
// MAD.
void DeclareValues(emit::KernelBuilder& kernel, Type type);

// A Divisor of divisor.cl, with a value in [1, 2^31).
void DeclareDivisor(emit::KernelBuilder& kernel, const std::string& name, int64_t value);

// For the name "x": the pointer `x`, `x_row_stride` and `x_column_stride`, and the macros
// X_START(item), X_INDEX(row, column), X_LOAD(index) and, unless it is only read,
// X_STORE(index, element). The last two work on values of `type`.
void DeclareMatrix(emit::KernelBuilder& kernel, const std::string& name, const Operand& matrix,
                   Access access, Type type);

// Declares a and b as matrices. `a_sign` and `b_sign` are -1 for a conjugated factor, else 1, and
// A_FACTOR(index) and B_FACTOR(index) apply them, so that conjugation needs no kernel of its own.
void DeclareFactors(emit::KernelBuilder& kernel, const Product& product);

// `a_low`, `a_high`, `b_low` and `b_high`.
void DeclareNonzeroDiagonals(emit::KernelBuilder& kernel, const Product& product);

// Includes verdict.cl, and declares what it needs.
void DeclareSplitFlags(emit::KernelBuilder& kernel, const SplitFlags& flags);

// All that store_sums.cl needs.
void DeclareOutput(emit::KernelBuilder& kernel, const Product& product);

// What store_fragments.cl needs besides, for warps of rows x columns sums, and STRIP_SIZE: the
// values of local memory that each takes. `holds_pairs`: a lane has neighbouring columns.
// `has_room`: local memory has room for strips of 128 columns.
void DeclareFragmentStore(emit::KernelBuilder& kernel, const Product& product, int rows,
                          int columns, bool holds_pairs, bool has_room = false);

// A kernel with its output, TILE_M, TILE_N, TILE_K, `tiling`, the number of `tiles` in the launch,
// and find_tile.cl.
emit::KernelBuilder StartProductKernel(std::string_view kind, const Product& product, TileSize tile,
                                       RecipeBuilder& recipe);

// Writes a kernel's body, with each store_*.cl in place of the line that includes it.
void WriteBody(emit::KernelBuilder& kernel, std::string_view text);

}  // namespace kiln::gemm
