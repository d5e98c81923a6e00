// What the BLAS kernel generators have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/emit/operand_access.h"
#include "kernels/emit/sizes.h"

namespace kiln::blas {

using emit::GroupSize;
using emit::Log2;
using emit::PowerOfTwoWithin;

// Alpha, beta or another scalar: one for the job, or an array with one for each item.
struct Factor {
  Coefficient value;
  std::optional<Operand> array;

  static Factor Constant(double value) { return {Coefficient::Constant(value)}; }
};

// A general, triangular, band or packed matrix, as lines that are contiguous in memory. Line j
// holds the positions from j - before to j + after, and position i of it is element
// i + j * pitch + curve * j * (j + 1) / 2 from the offset of `storage`.
struct StoredMatrix {
  Operand storage;
  int64_t lines = 0;
  int64_t positions = 0;
  int64_t before = 0;
  int64_t after = 0;
  int64_t pitch = 0;
  int curve = 0;
  bool lines_are_rows = false;
  bool conjugate = false;

  StoredMatrix After(Transpose op) const;
  // Of a triangle.
  StoredMatrix WithoutDiagonal() const;
};

// A part of a vector, which keeps its batch distance.
inline Operand PartOf(const Operand& vector, Range range) {
  return vector.Sliced(0, range.begin, range.size());
}

// A kernel whose body computes with T and R, and the functions of value.cl.
class BlasKernel : public emit::KernelBuilder {
 public:
  BlasKernel(RecipeBuilder& recipe, std::string name, Type type);

  // Each of these defines macros that are named after the array. For "x":
  //   x_start(item), x_load(index) and, unless it is only read, x_store(index, value).
  void Array(const std::string& name, const Operand& operand, Access access, bool exclusive = true);
  // Also the parameter x_step.
  void Vector(const std::string& name, const Operand& operand, Access access,
              bool exclusive = true);
  // Also a_line(j), the index of position 0 of a line.
  void Matrix(const std::string& name, const StoredMatrix& matrix, bool pairs = false);
  // As Array, but each index names two neighbouring real elements of `item`, as the parts of a
  // complex T. An array that is only read has a 16-bit type, and is aligned to its pairs.
  void Pairs(const std::string& name, const Operand& operand, Access access);
  // Parts the load of a read-only array in two, so that many can be in flight before the first is
  // awaited: x_fetch(index, is_valid) gives a Fetched, and value_of(fetched) its T, or else zero.
  void Fetching(const std::string& name);
  // alpha_of(item).
  void Weight(const std::string& name, const Factor& factor);

 private:
  Type type_;
};

}  // namespace kiln::blas
