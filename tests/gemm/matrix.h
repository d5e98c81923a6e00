// Batches of column-major matrices of any type, and level 3 on them in double precision.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/client.h"

namespace kiln::test {

using Number = std::complex<double>;

class Matrix {
 public:
  // Parts in [-1, 1). The elements between the columns are NaN.
  Matrix(Type type, int64_t rows, int64_t columns, int64_t batch, uint64_t seed, int64_t gap = 0);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t ld() const { return ld_; }
  std::vector<std::byte>& bytes() { return bytes_; }

  Number At(int64_t row, int64_t column, int64_t item = 0) const;
  Number At(Transpose transpose, int64_t row, int64_t column, int64_t item) const;
  void Set(int64_t row, int64_t column, Number number, int64_t item = 0);
  // Of the first item.
  template <typename Function>
  void Fill(Function number_at) {
    for (int64_t j = 0; j < columns_; ++j) {
      for (int64_t i = 0; i < rows_; ++i) Set(i, j, number_at(i, j));
    }
  }
  bool AreGapsIntact() const;

 private:
  Type type_;
  int64_t rows_;
  int64_t columns_;
  int64_t ld_;
  std::vector<std::byte> bytes_;
};

// A GEMM, HEMM, HERK, TRMM or TRSM with random operands, the last three from the left.
struct Level3 {
  // `text` is spelled as for kiln-bench.
  explicit Level3(std::string_view text, int64_t gap = 0);

  // The new c, or b for TRMM and TRSM.
  Matrix Run(const Client& client);
  // The largest |error| / (|a| |b|) of some hundreds of elements, corners included. For TRSM the
  // error is the residual.
  double ErrorOf(const Matrix& result) const;
  // What rounding allows for ErrorOf.
  double Tolerance() const;
  // The names of the kernels that the daemon would launch, each followed by a space.
  std::string Kernels(const Client& client) const;

  Blas blas;
  JobOptions job;
  Matrix a;
  Matrix b;
  Matrix c;

 private:
  bool IsInPlace() const;
  Number Left(int64_t row, int64_t term, int64_t item) const;
};

// Whether the daemon's first device has the capability of this name.
bool Has(const Client& client, std::string_view capability);

}  // namespace kiln::test
