// A BLAS call, without its memory and its scalars.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "kiln/array.h"

namespace kiln {

// For real types the Hermitian and conjugating routines equal their symmetric and plain twins.
// clang-format off
enum class Routine : uint8_t {
  kGemm, kSymm, kHemm, kSyrk, kHerk, kSyr2k, kHer2k, kTrmm, kTrsm,
  kGemv, kGbmv, kSymv, kSbmv, kSpmv, kHemv, kHbmv, kHpmv,
  kTrmv, kTbmv, kTpmv, kTrsv, kTbsv, kTpsv,
  kGer, kGerc, kSyr, kSpr, kSyr2, kSpr2, kHer, kHpr, kHer2, kHpr2,
  kSwap, kScal, kCopy, kAxpy, kRot, kRotm,
  kDot, kDotc, kNrm2, kAsum, kSum, kIamax, kIamin, kImax, kImin,
  kOmatcopy, kGeam, kHad, kIm2col, kCol2im, kConvgemm,
};
// clang-format on

enum class Order : uint8_t { kColumnMajor, kRowMajor };
enum class Transpose : uint8_t { kNone, kTranspose, kConjugateTranspose, kConjugate };
enum class Side : uint8_t { kLeft, kRight };
enum class Triangle : uint8_t { kLower, kUpper };
enum class Diagonal : uint8_t { kNonUnit, kUnit };

// kTf32 lets f32 products round their operands to 10 bits of mantissa.
enum class Math : uint8_t { kFull, kTf32 };

// The geometry of IM2COL, COL2IM and CONVGEMM. Pairs are {height, width}.
struct Patches {
  int64_t channels = 1;
  std::array<int64_t, 2> image = {0, 0};
  std::array<int64_t, 2> kernel = {1, 1};
  std::array<int64_t, 2> padding = {0, 0};
  std::array<int64_t, 2> stride = {1, 1};
  std::array<int64_t, 2> dilation = {1, 1};
  int64_t kernels = 1;
  // Convolution proper, not cross-correlation.
  bool flip = false;
};

// Fields mean what the reference BLAS's arguments of the same name mean. A job gives the routine's
// arrays and scalars in the reference's order; the result of a reduction is one more operand, and
// the operands of the epilogue come last.
struct Blas {
  Routine routine = Routine::kGemm;
  Type type = Type::kF32;
  Order order = Order::kColumnMajor;
  Transpose trans_a = Transpose::kNone;
  Transpose trans_b = Transpose::kNone;
  Side side = Side::kLeft;
  Triangle uplo = Triangle::kLower;
  Diagonal diag = Diagonal::kNonUnit;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  // For OMATCOPY: rows and columns of zeros that pad the result.
  int64_t kl = 0;
  int64_t ku = 0;
  // Unset: the smallest legal value.
  std::optional<int64_t> lda;
  std::optional<int64_t> ldb;
  std::optional<int64_t> ldc;
  int64_t incx = 1;
  int64_t incy = 1;
  int64_t incz = 1;
  // Each operand's stride from one batch item to the next. Empty: items follow each other.
  std::vector<int64_t> distances;
  // The type of GEMM's C or of a reduction's result, where it is wider than `type`.
  std::optional<Type> result_type;
  Math math = Math::kFull;
  // Applied to GEMM's m x n result before it is stored.
  std::vector<Pointwise> epilogue;
  Patches patches;
  // The scalars are arrays with one value for each batch item: operands after the routine's own.
  bool scalar_arrays = false;
};

}  // namespace kiln
