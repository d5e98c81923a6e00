// A matrix product in the form that the kernels take.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/core/recipe_builder.h"

namespace kiln::gemm {

// The elements of a matrix with low <= column - row <= high.
struct Diagonals {
  static constexpr int64_t kUnbounded = int64_t{1} << 50;
  int64_t low = -kUnbounded;
  int64_t high = kUnbounded;

  static Diagonals Of(Triangle triangle);
  bool IsBounded() const { return low > -kUnbounded / 2 || high < kUnbounded / 2; }
  Diagonals Transposed() const { return {-high, -low}; }
  // As the block that starts at this element sees them.
  Diagonals From(int64_t row, int64_t column) const {
    return {low + row - column, high + row - column};
  }
};

// c = epilogue(alpha * a * b + beta * c). The factors are general matrices of one type, and do not
// overlap c.
struct Product {
  Operand a;
  Operand b;
  Operand c;
  Coefficient alpha = Coefficient::Constant(1);
  Coefficient beta = Coefficient::Constant(0);
  std::vector<PointwiseStep> epilogue;
  Math math = Math::kFull;
  // Outside these a factor holds zeros, which a kernel may skip.
  Diagonals a_nonzero;
  Diagonals b_nonzero;
  Diagonals c_stored;
  // The diagonal of c that has no imaginary part.
  int64_t real_diagonal = Diagonals::kUnbounded;
  // What a factor is a copy of, while that copy is yet to be made: see PlanCopies.
  std::optional<Operand> a_original;
  std::optional<Operand> b_original;
  // Cuts k into this many parts of `part_length`. Each has a c of its own, `part_stride` apart.
  int parts = 1;
  int64_t part_length = Diagonals::kUnbounded;
  int64_t part_stride = 0;

  int64_t m() const { return c.layout.extent(0); }
  int64_t n() const { return c.layout.extent(1); }
  int64_t k() const { return a.layout.extent(1); }
  Type type() const { return a.type; }
  double Flops() const;
  // The share of Flops that is left once zeros and unstored elements are skipped, roughly.
  double Density() const { return HasTriangle() ? 0.55 : 1; }
  bool HasTriangle() const {
    return a_nonzero.IsBounded() || b_nonzero.IsBounded() || c_stored.IsBounded();
  }

  Product Transposed() const;
  // Of a product whose copies are made.
  Product Block(int64_t row, int64_t rows, int64_t column, int64_t columns) const;
};

// The bytes by which the packing kernel tells, for each item, whether it could split it.
struct SplitFlags {
  Memory memory;
  int per_item = 0;
};

// Scratch that the products of one recipe use in turn.
class Workspace {
 public:
  enum class Use : uint8_t { kA, kB, kPartialSums, kPackedA, kPackedB, kFlags, kTensorMaps, kEnd };

  explicit Workspace(RecipeBuilder& recipe) : recipe_(recipe) {}

  RecipeBuilder& recipe() const { return recipe_; }
  const DeviceSpec& device() const { return recipe_.device(); }
  // Overwrites what an earlier call for the same use gave.
  Memory Reserve(Use use, Scratch size);

  // Set once a product has made its copies only for the items that these flags name.
  std::optional<SplitFlags> copied_items;

 private:
  struct Region {
    Memory memory;
    Scratch size;
  };
  RecipeBuilder& recipe_;
  std::array<std::optional<Region>, static_cast<size_t>(Use::kEnd)> regions_;
};

// Adds the launches of a product with m, n > 0.
void PlanProduct(Product product, Workspace& workspace);

// Refuses a matrix that no buffer of the device could hold, which also bounds a recipe's length.
absl::Status CheckFits(const Operand& matrix, std::string_view name, const DeviceSpec& device);

}  // namespace kiln::gemm
