#include "tests/gemm/matrix.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "client/cases/case.h"
#include "kernels/core/types.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

constexpr std::byte kNanByte{0xff};

template <typename T>
T Read(const std::byte* from) {
  T part;
  std::memcpy(&part, from, sizeof part);
  return part;
}

double ReadPart(Type type, const std::byte* from) {
  if (type == Type::kF64) return Read<double>(from);
  if (type == Type::kF32) return Read<float>(from);
  const uint32_t bits = Read<uint16_t>(from);
  if (type == Type::kBF16) return std::bit_cast<float>(bits << 16);
  if ((bits & 0x7c00) == 0x7c00) return NAN;
  return std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112;
}

// The 16-bit types are truncated.
void WritePart(Type type, double part, std::byte* to) {
  const auto bits =
      std::bit_cast<uint32_t>(static_cast<float>(type == Type::kF16 ? part * 0x1p-112 : part));
  const auto narrow = static_cast<uint16_t>(
      type == Type::kF16 ? (bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff) : bits >> 16);
  const void* source = &narrow;
  if (type == Type::kF32) source = &bits;
  if (type == Type::kF64) source = &part;
  std::memcpy(to, source, SizeOf(type));
}

bool IsTransposed(Transpose transpose) {
  return transpose == Transpose::kTranspose || transpose == Transpose::kConjugateTranspose;
}

int64_t TermsOf(const Blas& blas) {
  return blas.routine == Routine::kGemm || blas.routine == Routine::kHerk ? blas.k : blas.m;
}

int64_t RowsOf(const Blas& blas) { return blas.routine == Routine::kHerk ? blas.n : blas.m; }

Matrix Factor(const Blas& blas, Transpose transpose, int64_t rows, int64_t columns, int64_t batch,
              uint64_t seed, int64_t gap) {
  if (IsTransposed(transpose)) std::swap(rows, columns);
  return {blas.type, rows, columns, batch, seed, gap};
}

}  // namespace

Matrix::Matrix(Type type, int64_t rows, int64_t columns, int64_t batch, uint64_t seed, int64_t gap)
    : type_(type),
      rows_(rows),
      columns_(columns),
      ld_(rows + gap),
      bytes_(ld_ * columns * batch * SizeOf(type), kNanByte) {
  std::mt19937_64 engine(seed);
  const auto part = [&] { return static_cast<double>(static_cast<int64_t>(engine())) * 0x1p-63; };
  for (int64_t j = 0; j < columns * batch; ++j) {
    for (int64_t i = 0; i < rows; ++i) Set(i, j, {part(), IsComplex(type) ? part() : 0});
  }
}

Number Matrix::At(int64_t row, int64_t column, int64_t item) const {
  const std::byte* from = &bytes_[((item * columns_ + column) * ld_ + row) * SizeOf(type_)];
  const Type real = RealOf(type_);
  return {ReadPart(real, from), IsComplex(type_) ? ReadPart(real, from + SizeOf(real)) : 0};
}

Number Matrix::At(Transpose transpose, int64_t row, int64_t column, int64_t item) const {
  if (IsTransposed(transpose)) std::swap(row, column);
  const Number number = At(row, column, item);
  return transpose >= Transpose::kConjugateTranspose ? std::conj(number) : number;
}

void Matrix::Set(int64_t row, int64_t column, Number number, int64_t item) {
  std::byte* to = &bytes_[((item * columns_ + column) * ld_ + row) * SizeOf(type_)];
  const Type real = RealOf(type_);
  WritePart(real, number.real(), to);
  if (IsComplex(type_)) WritePart(real, number.imag(), to + SizeOf(real));
}

bool Matrix::AreGapsIntact() const {
  const int64_t size = SizeOf(type_);
  for (auto column = bytes_.begin(); column != bytes_.end(); column += ld_ * size) {
    if (std::count(column + rows_ * size, column + ld_ * size, kNanByte) != (ld_ - rows_) * size)
      return false;
  }
  return true;
}

Level3::Level3(std::string_view text, int64_t gap)
    : blas(std::get<Blas>(ParseCase(text).problem)),
      job{.batch = ParseCase(text).batch, .scalars = {1, 0}},
      a(Factor(blas, blas.trans_a, RowsOf(blas), TermsOf(blas), job.batch, Seed(), gap)),
      b(Factor(blas, blas.trans_b, TermsOf(blas), blas.n, job.batch, Seed() + 1, gap)),
      c(blas.type, RowsOf(blas), blas.n, job.batch, Seed() + 2, gap) {
  blas.lda = a.ld();
  if (blas.routine != Routine::kHerk) blas.ldb = b.ld();
  if (IsInPlace()) {
    job.scalars.pop_back();
  } else {
    blas.ldc = c.ld();
  }
  if (blas.routine != Routine::kTrsm) return;
  for (int64_t item = 0; item < job.batch; ++item) {
    for (int64_t i = 0; i < blas.m; ++i)
      a.Set(i, i, a.At(i, i, item) + 2.0 + std::sqrt(blas.m), item);
  }
}

bool Level3::IsInPlace() const {
  return blas.routine == Routine::kTrmm || blas.routine == Routine::kTrsm;
}

Matrix Level3::Run(const Client& client) {
  Matrix result = IsInPlace() ? b : c;
  std::vector<ArrayRef> operands = {a.bytes(), b.bytes(), result.bytes()};
  if (IsInPlace() || blas.routine == Routine::kHerk) operands.erase(operands.begin() + 1);
  client.Run(blas, operands, job);
  return result;
}

Number Level3::Left(int64_t row, int64_t term, int64_t item) const {
  const bool lower = (blas.uplo == Triangle::kLower) != IsTransposed(blas.trans_a);
  const bool stored = lower ? term <= row : term >= row;
  if (blas.routine == Routine::kHemm) {
    if (row == term) return a.At(row, row, item).real();
    return a.At(stored ? Transpose::kNone : Transpose::kConjugateTranspose, row, term, item);
  }
  if (IsInPlace() && !stored) return 0;
  if (IsInPlace() && row == term && blas.diag == Diagonal::kUnit) return 1;
  return a.At(blas.trans_a, row, term, item);
}

double Level3::ErrorOf(const Matrix& result) const {
  constexpr int kSamples = 600;
  const bool solve = blas.routine == Routine::kTrsm;
  const bool herk = blas.routine == Routine::kHerk;
  std::mt19937_64 engine(Seed());
  double largest = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    // One index in four is at an end.
    const auto draw = [&](int64_t count) {
      return engine() % 4 == 0 ? static_cast<int64_t>(engine() % 2) * (count - 1)
                               : static_cast<int64_t>(engine() % count);
    };
    const int64_t i = draw(result.rows());
    const int64_t j = draw(result.columns());
    const int64_t item = draw(job.batch);
    Number sum = 0;
    double size = 0;
    for (int64_t p = 0; p < TermsOf(blas); ++p) {
      const Number right =
          herk ? std::conj(Left(j, p, item)) : (solve ? result : b).At(blas.trans_b, p, j, item);
      const Number term = Left(i, p, item) * right;
      sum += term;
      size += std::sqrt(std::norm(term));
    }
    Number error = solve ? sum - job.scalars[0] * b.At(i, j, item)
                         : job.scalars[0] * sum - result.At(i, j, item);
    if (!IsInPlace() && job.scalars[1] != 0.0) {
      const Number old = c.At(i, j, item);
      error += job.scalars[1] * (herk && i == j ? old.real() : old);
      size += std::abs(old);
    }
    if (herk && (blas.uplo == Triangle::kLower ? j > i : j < i))
      error = result.At(i, j, item) - c.At(i, j, item);
    if (std::isnan(std::abs(error))) return INFINITY;
    if (error != 0.0) largest = std::max(largest, std::abs(error) / size);
  }
  return largest;
}

double Level3::Tolerance() const {
  if (blas.type == Type::kBF16) return 0x1p-7;
  if (blas.type == Type::kF16 || blas.math == Math::kTf32) return 0x1p-9;
  return IsDouble(blas.type) ? 0x1p-48 : 0x1p-19;
}

std::string Level3::Kernels(const Client& client) const {
  std::string names;
  for (const auto& kernel : client.Describe(blas, job).kernels) names += kernel.name + ' ';
  return names;
}

bool Has(const Client& client, std::string_view capability) {
  const std::vector<std::string> capabilities = client.Devices().at(0).capabilities;
  return std::ranges::count(capabilities, capability) > 0;
}

}  // namespace kiln::test
