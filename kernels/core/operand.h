// A typed view of memory, as the kernel generators see it.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>

#include "kernels/core/layout.h"
#include "kiln/array.h"
#include "kiln/blas.h"

namespace kiln {

// One of a recipe's job operands, scratch regions or constant tables.
struct Memory {
  enum class Kind : uint8_t { kSlot, kScratch, kTable };
  Kind kind = Kind::kSlot;
  int index = 0;
  bool operator==(const Memory&) const = default;
};

// Which elements of a matrix are stored, and what the others are.
struct Structure {
  enum class Kind : uint8_t { kGeneral, kSymmetric, kHermitian, kTriangular };
  // A band holds the diagonals -below..above, each at the address that the layout gives it.
  struct Band {
    int64_t below = 0;
    int64_t above = 0;
  };
  Kind kind = Kind::kGeneral;
  // The stored triangle, unless kGeneral.
  Triangle triangle = Triangle::kLower;
  bool unit_diagonal = false;
  std::optional<Band> band;
  // The triangle's lines lie end to end. They run along the layout's axis of stride 1.
  bool packed = false;
};

struct Operand {
  Memory memory;
  // Of a planar operand: the imaginary parts. Layout and distance then count real elements.
  std::optional<Memory> imaginary;
  Type type = Type::kF32;
  // One batch item. A matrix's axes are {row, column}.
  Layout layout;
  // Elements from one batch item to the next.
  int64_t distance = 0;
  // The job lists each item's offset, and `distance` is unused.
  bool listed = false;
  bool conjugate = false;
  Structure structure;

  // Of a matrix. The structure follows.
  Operand Transposed() const;
  Operand Conjugated() const;
  Operand Sliced(int axis, int64_t begin, int64_t extent) const;
  Operand WithLayout(Layout other) const;
};

// A number that reaches a kernel by value: `factor`, times one of the job's scalars if it names
// one.
struct Coefficient {
  enum class Part : uint8_t { kWhole, kConjugate, kReal };
  std::complex<double> factor = 1;
  std::optional<int> scalar;
  Part part = Part::kWhole;

  static Coefficient Constant(std::complex<double> value) { return {.factor = value}; }
  static Coefficient Scalar(int index, Part part = Part::kWhole) {
    return {.scalar = index, .part = part};
  }
};

// A validated Pointwise.
struct PointwiseStep {
  Pointwise::Op op = Pointwise::Op::kScale;
  Coefficient value;
  // The type of the step's result.
  Type type = Type::kF32;
  // Broadcast to the shape of the value that the step works on.
  std::optional<Operand> operand;
};

}  // namespace kiln
