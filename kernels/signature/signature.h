// The arrays and scalars of each BLAS routine: one table for the planner and the clients.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "kiln/blas.h"

namespace kiln {

// Pieces of one length, `pitch` elements apart: a matrix's columns, or its rows if it is row-major.
struct Lines {
  int64_t count = 0;
  int64_t length = 0;
  int64_t pitch = 0;
};

struct BlasArray {
  enum class Form : uint8_t { kVector, kGeneral, kTriangle, kBand, kPacked, kResult };
  enum class Use : uint8_t { kRead, kWrite, kUpdate };

  std::string_view name;
  Form form = Form::kVector;
  // As stored, before any transposition. A vector is one column.
  int64_t rows = 0;
  int64_t columns = 1;
  // A band's diagonals.
  int64_t below = 0;
  int64_t above = 0;
  // The field that holds the increment or the leading dimension, and its value.
  std::string_view step_name;
  std::optional<int64_t> step;
  Use use = Use::kRead;
  // The array is not read if this scalar is zero.
  std::optional<int> weight;

  // Of a general, triangular or band matrix.
  Lines LinesIn(Order order) const {
    const bool by_rows = order == Order::kRowMajor;
    const int64_t length = form == Form::kBand ? below + above + 1 : by_rows ? columns : rows;
    return {by_rows ? rows : columns, length, step.value_or(std::max<int64_t>(length, 1))};
  }
};

struct BlasScalar {
  std::string_view name;
  double default_value = 0;
  bool real = false;
};

struct BlasSignature {
  std::vector<BlasArray> arrays;
  std::vector<BlasScalar> scalars;
};

constexpr bool Transposes(Transpose op) {
  return op == Transpose::kTranspose || op == Transpose::kConjugateTranspose;
}
constexpr bool Conjugates(Transpose op) {
  return op == Transpose::kConjugate || op == Transpose::kConjugateTranspose;
}

// 1 for routines on vectors, 2 on a matrix and vectors, 3 on matrices.
int LevelOf(Routine routine);

// Empty for the routines that work on Patches. Sizes are taken as they are, unchecked.
BlasSignature SignatureOf(const Blas& blas);

// Whether the routine returns at once, and touches nothing.
bool IsEmpty(const Blas& blas, const BlasSignature& signature);

// False where `trans_a` would break the symmetry of a complex rank-k update.
bool TakesItsTranspose(const Blas& blas);

}  // namespace kiln
