// The reference BLAS's argument lists and storage rules, written apart from the daemon's.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/blas.h"
#include "tests/bench/workload/pattern.h"

namespace kiln::bench {

struct Signature {
  Routine routine;
  std::string_view name;
  // One letter for each argument: t and T are transposes; s, u and d side, triangle and diagonal;
  // m, n, k, < and > sizes and bands; a and b scalars; digits arrays; A, B and C the leading
  // dimension of the array before; x, y and z increments; r a reduction's result.
  std::string_view arguments;
};

const Signature& SignatureOf(Routine routine);
// The name in the Fortran library, such as "dgemm" or "icamax".
std::string FortranName(const Blas& blas);

// An array argument as it is stored. A vector is a column.
struct Matrix {
  enum class Kind : uint8_t { kGeneral, kSymmetric, kHermitian, kTriangular };
  enum class Storage : uint8_t { kFull, kBanded, kPacked, kVector };
  int64_t rows = 1;
  int64_t columns = 1;
  Kind kind = Kind::kGeneral;
  Storage storage = Storage::kFull;
  // The diagonals that are stored.
  int64_t below = 0;
  int64_t above = 0;
  bool row_major = false;
  // Of a vector: the increment.
  int64_t leading = 1;

  // Unset where nothing is stored.
  std::optional<int64_t> Index(int64_t row, int64_t column) const;
  // From one batch item to the next.
  int64_t Distance() const;
};

// In the order of the operands, those of an epilogue aside.
std::vector<Matrix> MatricesOf(const Blas& blas);

// A triangle that can be applied or solved with hundreds of times before the result overflows.
std::shared_ptr<const Pattern> NearlyDiagonal(Type type, const Matrix& triangle);

}  // namespace kiln::bench
