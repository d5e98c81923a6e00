// The corners of BLAS in which libraries go wrong, and what Kiln adds to it.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "tests/blas/trial.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

using enum Routine;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Complexes = std::vector<std::complex<float>>;

void Call(const Blas& blas, const std::vector<ArrayRef>& operands, std::vector<Number> scalars = {},
          int64_t batch = 1) {
  SharedClient().Run(blas, operands, {.batch = batch, .scalars = std::move(scalars)});
}

template <typename Result, typename T>
Result Reduced(Blas blas, const std::vector<T>& x) {
  std::vector<Result> result(1, 99);
  blas.n = std::ssize(x);
  Call(blas, {x, result});
  return result[0];
}

std::string Refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Traps, DgemmGivesKnownValues) {
  const Doubles a{1, 2, 3, 4, 5, 6};
  Doubles c{1, 2, 3, 4};
  Call({.type = Type::kF64, .m = 2, .n = 2, .k = 3}, {a, a, c}, {2, 3});
  EXPECT_THAT(c, ElementsAre(47, 62, 107, 140));
}

TEST(Traps, ZeroBetaDoesNotReadTheOutput) {
  const Floats ones(6, 1);
  for (const Blas& blas : {Blas{.m = 2, .n = 1, .k = 3}, Blas{.routine = kGemv, .m = 2, .n = 3}}) {
    Floats out(2, NAN);
    Call(blas, {ones, ones, out}, {2, 0});
    EXPECT_THAT(out, Each(6));
  }
}

TEST(Traps, VanishingProductsOnlyScale) {
  const Floats nans(4, NAN);
  Floats c{1, 2, 3, 4};
  Call({.m = 2, .n = 2, .k = 0}, {{}, {}, c}, {1, 2});
  Call({.m = 2, .n = 2, .k = 2}, {nans, nans, c}, {0, 3});
  Call({.m = 0, .n = 2, .k = 2}, {{}, {}, c}, {1, 0});
  Call({.m = 2, .n = 0, .k = 2}, {{}, {}, c}, {1, 0});
  Call({.routine = kGemv, .m = 4, .n = 0}, {{}, {}, c}, {1, 0});
  Call({.routine = kAxpy, .n = 4}, {nans, c}, {0});
  EXPECT_THAT(c, ElementsAre(6, 12, 18, 24));
}

TEST(Traps, SgemmOfOddSizesAtOffsets) {
  Draws draws(Seed());
  for (const int64_t n : {11, 11, 11, 15, 15, 15}) {
    EXPECT_TRUE(AgreesWithReference(SharedClient(), {.m = n, .n = n, .k = n}, draws));
  }
}

TEST(Traps, SolvesReadOnlyTheirTriangle) {
  for (Blas blas : {Blas{.routine = kTrsm, .m = 3, .n = 1}, Blas{.routine = kTrsv, .n = 3}}) {
    Floats a{1, 2, 3, NAN, -1, -2, NAN, NAN, 1};
    Floats b{-1, -1, 0.5};
    Call(blas, {a, b});
    EXPECT_THAT(b, ElementsAre(-1, -1, 1.5));
    a[0] = a[4] = a[8] = NAN;
    blas.diag = Diagonal::kUnit;
    Call(blas, {a, b});
    EXPECT_THAT(b, ElementsAre(-1, 1, 6.5));
  }
}

TEST(Level2, SolvesDivideByAnyPivot) {
  const auto solved = [](float pivot, float value) {
    const Floats a{pivot};
    Floats x{value};
    Call({.routine = kTrsv, .n = 1}, {a, x});
    return x[0];
  };
  for (int pivot = 1; pivot < 100; ++pivot) EXPECT_EQ(solved(pivot, 7 * pivot), 7);
  EXPECT_EQ(solved(0x1p-140F, 0x3p-140F), 3);
  EXPECT_EQ(solved(0x3p126F, 0x3p125F), 0.5);
  EXPECT_EQ(solved(INFINITY, 1), 0);
  EXPECT_EQ(solved(2, INFINITY), INFINITY);
  EXPECT_EQ(solved(0, 1), INFINITY);
  EXPECT_EQ(solved(0, 0), 0);
}

// The pivot lies in the second block of steps, among ordinary ones.
TEST(Level2, LongerSolvesDivideByAnyPivot) {
  constexpr int64_t kN = 70;
  constexpr int64_t kOdd = 40;
  for (const auto& [pivot, value, quotient] : {std::array{49.0F, 343.0F, 7.0F},
                                               {0x1p-140F, 0x3p-140F, 3.0F},
                                               {0x3p126F, 0x3p125F, 0.5F},
                                               {INFINITY, 1.0F, 0.0F},
                                               {0.0F, 0.0F, 0.0F},
                                               {0.0F, 1.0F, INFINITY}}) {
    Floats a(kN * kN);
    Floats x(kN, 21);
    for (int64_t i = 0; i < kN; ++i) a[i + i * kN] = 3;
    a[kOdd + kOdd * kN] = pivot;
    a[kOdd + 1 + kOdd * kN] = 3;
    x[kOdd] = value;
    Call({.routine = kTrsv, .n = kN}, {a, x});
    EXPECT_THAT(Floats(x.begin(), x.begin() + kOdd), Each(7)) << pivot;
    EXPECT_EQ(x[kOdd], quotient) << pivot;
    EXPECT_EQ(x[kOdd + 1], 7 - quotient) << pivot;
  }
}

// Substitution bounds each row's residual by n eps |a| |x|, however ill-conditioned a is.
TEST(Traps, SolvesAreAsStableAsSubstitution) {
  constexpr int64_t kN = 300;
  const Doubles a = RandomValues<double>(kN * kN);
  Doubles b(kN);
  for (int64_t i = 0; i < kN; ++i) {
    for (int64_t j = 0; j <= i; ++j) b[i] += a[i + j * kN];
  }
  for (const Blas& blas : {Blas{.routine = kTrsm, .type = Type::kF64, .m = kN, .n = 1},
                           Blas{.routine = kTrsv, .type = Type::kF64, .n = kN}}) {
    Doubles x = b;
    Call(blas, {a, x});
    for (int64_t i = 0; i < kN; ++i) {
      long double residual = b[i];
      double size = 0;
      for (int64_t j = 0; j <= i; ++j) {
        residual -= static_cast<long double>(a[i + j * kN]) * x[j];
        size += std::abs(a[i + j * kN] * x[j]);
      }
      ASSERT_LE(std::abs(residual), 16 * 0x1p-53 * size) << "row " << i;
    }
  }
}

TEST(Traps, ScalingPastTheBufferIsRefused) {
  Floats matrix(30, 1);
  const Buffer buffer = SharedClient().Upload(matrix);
  const auto scale = [&](int64_t n) {
    Call({.routine = kScal, .n = n, .incx = 6}, {{buffer, 13}}, {16});
  };
  EXPECT_THAT(Refusal([&] { scale(4); }), HasSubstr("x"));
  EXPECT_EQ(buffer.Read<float>(), matrix);
  scale(3);
  matrix[13] = matrix[19] = matrix[25] = 16;
  EXPECT_EQ(buffer.Read<float>(), matrix);
}

TEST(Level1, NormsNeitherOverflowNorUnderflow) {
  for (const int exponent : {-147, -100, -52, 0, 39, 70, 125}) {
    const float unit = std::ldexp(1.0F, exponent);
    EXPECT_FLOAT_EQ(Reduced<float>({.routine = kNrm2}, Floats{3 * unit, 0, -4 * unit}), 5 * unit);
  }
  for (const int exponent : {-1072, -600, -513, 485, 600, 1021}) {
    const double unit = std::ldexp(1.0, exponent);
    EXPECT_DOUBLE_EQ(
        Reduced<double>({.routine = kNrm2, .type = Type::kF64}, Doubles{3 * unit, 4 * unit}),
        5 * unit);
  }
  EXPECT_EQ(Reduced<float>({.routine = kNrm2}, Floats{1, INFINITY, -INFINITY}), INFINITY);
  EXPECT_TRUE(std::isnan(Reduced<float>({.routine = kNrm2}, Floats{1e30, NAN, 1e-30})));
}

TEST(Level1, IndicesAreTheFirstOfEquals) {
  Floats x(50000, 1);
  x[20001] = -7;
  x[20002] = x[49999] = 7;
  x[5] = NAN;
  EXPECT_EQ(Reduced<int64_t>({.routine = kIamax}, x), 20001);
  x[0] = NAN;
  EXPECT_EQ(Reduced<int64_t>({.routine = kIamax}, x), 0);
  EXPECT_EQ(Reduced<int64_t>({.routine = kIamax}, Floats{}), 0);
}

TEST(Level1, ZeroIncrementsRunInOrder) {
  const Floats x{1, 2, 4};
  Floats y{10, 20, 30};
  Call({.routine = kAxpy, .n = 3, .incy = 0}, {x, y}, {2});
  Call({.routine = kAxpy, .n = 3, .incx = 0}, {x, y});
  EXPECT_THAT(y, ElementsAre(25, 21, 31));
  Call({.routine = kCopy, .n = 3, .incy = 0}, {x, y});
  EXPECT_THAT(y, ElementsAre(4, 21, 31));
  // Otherwise the daemon would take the first of the stores for the end of the job.
  const Description copy = SharedClient().Describe(Blas{.routine = kCopy, .n = 3, .incy = 0});
  EXPECT_TRUE(copy.operands.at(1).needs_contents);
}

TEST(Level1, WiderResultsSumInTheirPrecision) {
  EXPECT_EQ(Reduced<double>({.routine = kSum, .result_type = Type::kF64}, Floats{0x1p30, 1}),
            0x1p30 + 1);
}

TEST(Level1, SixteenBitStoresRoundToEven) {
  // 1 and its successor, each plus half a step; then a NaN.
  std::vector<uint16_t> y{0x3f80, 0x3f81, 0x7fff};
  std::vector<uint16_t> x(3, 0x3f80);
  Call({.routine = kAxpy, .type = Type::kBF16, .n = 3}, {x, y}, {0x1p-8});
  EXPECT_THAT(y, ElementsAre(0x3f80, 0x3f82, testing::Truly([](uint16_t bits) {
                               return (bits & 0x7fff) > 0x7f80;
                             })));
  y = {0x3c00, 0x3c01};
  x = {0x3c00, 0x3c00};
  Call({.routine = kAxpy, .type = Type::kF16, .n = 2}, {x, y}, {0x1p-11});
  EXPECT_THAT(y, ElementsAre(0x3c00, 0x3c02));
}

TEST(Level2, ComplexSymmetricRoutinesDoNotConjugate) {
  using C = std::complex<float>;
  const Complexes x{{0, 1}, {2, 0}};
  Complexes a(3);
  Complexes y(2);
  Call({.routine = kSpr, .type = Type::kC64, .n = 2}, {x, a}, {{0, 1}});
  EXPECT_THAT(a, ElementsAre(C(0, -1), C(-2, 0), C(0, 4)));
  Call({.routine = kSpmv, .type = Type::kC64, .n = 2}, {a, x, y});
  EXPECT_THAT(y, ElementsAre(C(-3, 0), C(0, 6)));
}

TEST(Level2, ItemsGetTheSameBitsInAnyBatch) {
  const Floats a = RandomValues<float>(300 * 500);
  const Blas blas{.routine = kGemv, .m = 300, .n = 500, .distances = {0, 0, 300}};
  Floats alone(300);
  Floats together(300 * 9);
  Call(blas, {a, a, alone});
  Call(blas, {a, a, together}, {}, 9);
  EXPECT_EQ(Floats(together.end() - 300, together.end()), alone);
}

TEST(Extensions, OmatcopyPadsWithZeros) {
  const Floats a{1, 2};
  Floats b(6, NAN);
  Call({.routine = kOmatcopy, .trans_a = Transpose::kTranspose, .m = 2, .n = 1, .kl = 1, .ku = 1},
       {a, b}, {3});
  EXPECT_THAT(b, ElementsAre(3, 0, 6, 0, 0, 0));
}

TEST(Extensions, GeamRunsInPlaceUnlessItTransposes) {
  const Floats values{1, 2, 3, 4};
  const Buffer a = SharedClient().Upload(values);
  Blas geam{.routine = kGeam, .trans_b = Transpose::kTranspose, .m = 2, .n = 2};
  Call(geam, {a, values, a}, {10, 1});
  EXPECT_THAT(a.Read<float>(), ElementsAre(11, 23, 32, 44));
  EXPECT_THAT(Refusal([&] { Call(geam, {values, a, a}, {10, 1}); }), HasSubstr("overlap"));
}

TEST(Extensions, EpiloguesFollowEveryKindOfProduct) {
  const Floats a{1, -2};
  const Floats bias{1, 5};
  const Floats alpha{2};
  const Floats beta{0};
  Blas gemm{.m = 2,
            .n = 2,
            .k = 1,
            .epilogue = {{.op = Pointwise::Op::kAdd, .operand = {.shape = {2}}},
                         {.op = Pointwise::Op::kRelu}}};
  Floats c(4, NAN);
  Call(gemm, {a, a, c, bias});
  EXPECT_THAT(c, ElementsAre(2, 0, 3, 9));
  Call(gemm, {a, a, c, bias}, {0});
  EXPECT_THAT(c, ElementsAre(1, 1, 5, 5));
  gemm.scalar_arrays = true;
  Call(gemm, {a, a, c, alpha, beta, bias});
  EXPECT_THAT(c, ElementsAre(3, 0, 1, 13));
}

TEST(Validation, NamesTheFieldAtFault) {
  constexpr int64_t kHuge = std::numeric_limits<int64_t>::max();
  const std::vector<std::pair<Blas, std::string>> faults = {
      {{.m = -1}, "m: "},
      {{.k = kHuge}, "k: "},
      {{.m = 4, .n = 4, .k = 4, .lda = 3}, "lda: "},
      {{.order = Order::kRowMajor, .m = 2, .n = 5, .k = 2, .ldc = 2}, "ldc: "},
      {{.m = 1 << 30, .n = 1 << 30, .k = 1}, "c: "},
      {{.routine = kGbmv, .m = 9, .n = 9, .kl = 2, .ku = 1, .lda = 3}, "lda: "},
      {{.routine = kGemv, .m = 2, .n = 2, .incy = 0}, "incy: "},
      {{.routine = kAxpy, .n = 2, .incx = -kHuge - 1}, "incx: "},
      {{.routine = kAxpy, .n = 1 << 30, .incy = 0}, "incy: "},
      {{.routine = kSpmv, .n = int64_t{1} << 40}, "n: "},
      {{.routine = kHerk, .type = Type::kC64, .trans_a = Transpose::kTranspose}, "trans_a: "},
      {{.type = Type::kI64}, "type: "},
      {{.result_type = Type::kF16}, "result_type: "},
      {{.distances = {1}}, "distances: "},
      {{.routine = kSymm, .epilogue = {{}}}, "epilogue: "},
      {{.routine = kIm2col, .patches = {.image = {4, 4}, .stride = {0, 1}}}, "patches.stride: "},
      {{.routine = kIm2col, .patches = {.image = {4, 4}, .kernel = {5, 1}}}, "patches.kernel: "},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT(Refusal([&] { SharedClient().Describe(fault.first); }),
                testing::StartsWith(fault.second));
  }
}

}  // namespace
}  // namespace kiln::test
