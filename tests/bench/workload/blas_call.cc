#include "tests/bench/workload/blas_call.h"

#include <algorithm>
#include <random>

#include "kernels/core/types.h"

namespace kiln::bench {
namespace {

using enum Routine;
using Kind = Matrix::Kind;
using Storage = Matrix::Storage;

// clang-format off
constexpr auto kSignatures = std::to_array<Signature>({
    {kGemm, "gemm", "tTmnka0A1Bb2C"}, {kSymm, "symm", "sumna0A1Bb2C"},
    {kHemm, "hemm", "sumna0A1Bb2C"},  {kSyrk, "syrk", "utnka0Ab1C"},
    {kHerk, "herk", "utnka0Ab1C"},    {kSyr2k, "syr2k", "utnka0A1Bb2C"},
    {kHer2k, "her2k", "utnka0A1Bb2C"}, {kTrmm, "trmm", "sutdmna0A1B"},
    {kTrsm, "trsm", "sutdmna0A1B"},   {kGemv, "gemv", "tmna0A1xb2y"},
    {kGbmv, "gbmv", "tmn<>a0A1xb2y"}, {kSymv, "symv", "una0A1xb2y"},
    {kSbmv, "sbmv", "unka0A1xb2y"},   {kSpmv, "spmv", "una01xb2y"},
    {kHemv, "hemv", "una0A1xb2y"},    {kHbmv, "hbmv", "unka0A1xb2y"},
    {kHpmv, "hpmv", "una01xb2y"},     {kTrmv, "trmv", "utdn0A1x"},
    {kTbmv, "tbmv", "utdnk0A1x"},     {kTpmv, "tpmv", "utdn01x"},
    {kTrsv, "trsv", "utdn0A1x"},      {kTbsv, "tbsv", "utdnk0A1x"},
    {kTpsv, "tpsv", "utdn01x"},       {kGer, "ger", "mna0x1y2A"},
    {kGerc, "gerc", "mna0x1y2A"},     {kSyr, "syr", "una0x1A"},
    {kSpr, "spr", "una0x1"},          {kSyr2, "syr2", "una0x1y2A"},
    {kSpr2, "spr2", "una0x1y2"},      {kHer, "her", "una0x1A"},
    {kHpr, "hpr", "una0x1"},          {kHer2, "her2", "una0x1y2A"},
    {kHpr2, "hpr2", "una0x1y2"},      {kSwap, "swap", "n0x1y"},
    {kScal, "scal", "na0x"},          {kCopy, "copy", "n0x1y"},
    {kAxpy, "axpy", "na0x1y"},        {kRot, "rot", "n0x1yab"},
    {kRotm, "rotm", "n0x1ya"},        {kDot, "dot", "n0x1yr"},
    {kDotc, "dotc", "n0x1yr"},        {kNrm2, "nrm2", "n0xr"},
    {kAsum, "asum", "n0xr"},          {kSum, "sum", "n0xr"},
    {kIamax, "amax", "n0xr"},         {kIamin, "amin", "n0xr"},
    {kImax, "max", "n0xr"},           {kImin, "min", "n0xr"},
    {kOmatcopy, "omatcopy", "tmna0A1B"}, {kGeam, "geam", "tTmna0Ab1B2C"},
    {kHad, "had", "na0x1yb2z"},       {kIm2col, "im2col", "01"},
    {kCol2im, "col2im", "01"},        {kConvgemm, "convgemm", "012"}});
// clang-format on

bool Transposes(Transpose transpose) {
  return transpose == Transpose::kTranspose || transpose == Transpose::kConjugateTranspose;
}

class Builder {
 public:
  explicit Builder(const Blas& blas) : blas_(blas) {}

  Matrix Vector(int64_t length, int64_t increment) const {
    return {.rows = length, .storage = Storage::kVector, .below = length, .leading = increment};
  }

  // Its shape is given after the transpose.
  Matrix General(int64_t rows, int64_t columns, std::optional<int64_t> leading,
                 Transpose transpose = Transpose::kNone) const {
    if (Transposes(transpose)) std::swap(rows, columns);
    const bool row_major = blas_.order == Order::kRowMajor;
    return {.rows = rows,
            .columns = columns,
            .below = rows,
            .above = columns,
            .row_major = row_major,
            .leading = leading.value_or(row_major ? columns : rows)};
  }

  Matrix Banded(Matrix matrix, int64_t below, int64_t above) const {
    matrix.storage = Storage::kBanded;
    matrix.below = below;
    matrix.above = above;
    matrix.leading = blas_.lda.value_or(below + above + 1);
    return matrix;
  }

  // The first two letters of a routine's name give the structure and the storage.
  Matrix Square(int64_t size, std::optional<int64_t> leading) const {
    const std::string_view name = SignatureOf(blas_.routine).name;
    const bool lower = blas_.uplo == Triangle::kLower;
    Matrix matrix = General(size, size, leading);
    matrix.kind = name[0] == 's' ? Kind::kSymmetric : Kind::kHermitian;
    if (name[0] == 't') matrix.kind = Kind::kTriangular;
    (lower ? matrix.above : matrix.below) = 0;
    if (name[1] == 'p') matrix.storage = Storage::kPacked;
    return name[1] == 'b' ? Banded(matrix, lower ? blas_.k : 0, lower ? 0 : blas_.k) : matrix;
  }

 private:
  const Blas& blas_;
};

}  // namespace

const Signature& SignatureOf(Routine routine) {
  return *std::ranges::find(kSignatures, routine, &Signature::routine);
}

std::string FortranName(const Blas& blas) {
  const std::string type(1, "sdczh?b"[static_cast<int>(blas.type)]);
  const std::string real(1, IsDouble(blas.type) ? 'd' : 's');
  const std::string name(SignatureOf(blas.routine).name);
  if (blas.routine >= kIamax && blas.routine <= kImin) return "i" + type + name;
  if (!IsComplex(blas.type)) return type + name;
  if (blas.routine == kNrm2 || blas.routine == kAsum) return real + type + name;
  if (blas.routine == kRot) return type + real + name;
  return type + name + (blas.routine == kGer || blas.routine == kDot ? "u" : "");
}

std::optional<int64_t> Matrix::Index(int64_t row, int64_t column) const {
  if (row - column > below || column - row > above) return std::nullopt;
  if (storage == Storage::kVector) return (leading < 0 ? row + 1 - rows : row) * leading;
  if (row_major) std::swap(row, column);
  const int64_t before_diagonal = row_major ? below : above;
  if (storage == Storage::kFull) return row + column * leading;
  if (storage == Storage::kBanded) return before_diagonal + row - column + column * leading;
  return row + column * (before_diagonal ? column + 1 : 2 * rows - column - 1) / 2;
}

int64_t Matrix::Distance() const {
  if (storage == Storage::kVector) return rows * std::abs(leading);
  if (storage == Storage::kPacked) return rows * (rows + 1) / 2;
  return leading * (row_major ? rows : columns);
}

std::vector<Matrix> MatricesOf(const Blas& blas) {
  const Builder make(blas);
  const auto [m, n, k] = std::tie(blas.m, blas.n, blas.k);
  const int64_t side = blas.side == Side::kLeft ? m : n;
  const Matrix x = make.Vector(n, blas.incx);
  const Matrix y = make.Vector(n, blas.incy);
  const Matrix one = make.Vector(1, 1);
  const Routine routine = blas.routine;
  const auto among = [&](auto... routines) { return ((routine == routines) || ...); };
  if (routine == kGemm) {
    return {make.General(m, k, blas.lda, blas.trans_a), make.General(k, n, blas.ldb, blas.trans_b),
            make.General(m, n, blas.ldc)};
  }
  if (among(kSymm, kHemm)) {
    return {make.Square(side, blas.lda), make.General(m, n, blas.ldb),
            make.General(m, n, blas.ldc)};
  }
  if (among(kSyrk, kHerk)) {
    return {make.General(n, k, blas.lda, blas.trans_a), make.Square(n, blas.ldc)};
  }
  if (among(kSyr2k, kHer2k)) {
    return {make.General(n, k, blas.lda, blas.trans_a), make.General(n, k, blas.ldb, blas.trans_a),
            make.Square(n, blas.ldc)};
  }
  if (among(kTrmm, kTrsm)) return {make.Square(side, blas.lda), make.General(m, n, blas.ldb)};
  if (among(kGemv, kGbmv)) {
    const Matrix a = make.General(m, n, blas.lda);
    const bool transposed = Transposes(blas.trans_a);
    return {routine == kGemv ? a : make.Banded(a, blas.kl, blas.ku),
            make.Vector(transposed ? m : n, blas.incx), make.Vector(transposed ? n : m, blas.incy)};
  }
  if (routine <= kHpmv) return {make.Square(n, blas.lda), x, y};
  if (routine <= kTpsv) return {make.Square(n, blas.lda), x};
  if (among(kGer, kGerc)) return {make.Vector(m, blas.incx), y, make.General(m, n, blas.lda)};
  if (among(kSyr, kSpr, kHer, kHpr)) return {x, make.Square(n, blas.lda)};
  if (routine <= kHpr2) return {x, y, make.Square(n, blas.lda)};
  if (routine == kScal) return {x};
  if (routine <= kRotm) return {x, y};
  if (among(kDot, kDotc)) return {x, y, one};
  if (routine <= kImin) return {x, one};
  if (routine == kHad) return {x, y, make.Vector(n, blas.incz)};
  if (routine == kOmatcopy) {
    return {make.General(m, n, blas.lda), make.General(m, n, blas.ldb, blas.trans_a)};
  }
  if (routine == kGeam) {
    return {make.General(m, n, blas.lda, blas.trans_a), make.General(m, n, blas.ldb, blas.trans_b),
            make.General(m, n, blas.ldc)};
  }
  const Patches& patches = blas.patches;
  int64_t taps = patches.channels;
  int64_t places = 1;
  for (int axis : {0, 1}) {
    const int64_t reach = (patches.kernel[axis] - 1) * patches.dilation[axis] + 1;
    taps *= patches.kernel[axis];
    places *= (patches.image[axis] + 2 * patches.padding[axis] - reach) / patches.stride[axis] + 1;
  }
  const Matrix image = make.Vector(patches.channels * patches.image[0] * patches.image[1], 1);
  if (routine == kIm2col) return {image, make.Vector(taps * places, 1)};
  if (routine == kCol2im) return {make.Vector(taps * places, 1), image};
  return {image, make.Vector(patches.kernels * taps, 1), make.Vector(patches.kernels * places, 1)};
}

std::shared_ptr<const Pattern> NearlyDiagonal(Type type, const Matrix& triangle) {
  constexpr int64_t kLinesInPeriod = 31;
  const int64_t parts = IsComplex(type) ? 2 : 1;
  int64_t period = triangle.Distance();
  if (triangle.storage != Storage::kPacked && triangle.rows > 1) {
    period = std::min(period, (*triangle.Index(1, 1) - *triangle.Index(0, 0)) * kLinesInPeriod);
  }
  std::mt19937_64 random(0);
  std::uniform_real_distribution uniform(-1.0, 1.0);
  std::vector<double> values(period * parts);
  for (double& value : values) value = uniform(random) / triangle.rows;
  for (int64_t i = 0; i < triangle.rows; ++i) {
    const double sign = uniform(random) < 0 ? -1 : 1;
    values[*triangle.Index(i, i) % period * parts] = sign + uniform(random) / 128;
  }
  return std::make_shared<Pattern>(RealOf(type), std::move(values), triangle.Distance() * parts);
}

}  // namespace kiln::bench
