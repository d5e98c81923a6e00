// That f32 products are true f32 on every path, and that solves are as stable as substitution.
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "tests/gemm/matrix.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

// Sizes at which an H100 splits f32 into bf16 in each of its two ways.
struct Splitting {
  std::string routine;
  std::string kernel;
  int m = 0;
  int n = 0;
};

void PrintTo(const Splitting& splitting, std::ostream* out) {
  *out << splitting.routine << ' ' << splitting.kernel;
}

class TrueF32Test : public ::testing::TestWithParam<Splitting> {
 protected:
  static constexpr int kTerms = 1024;

  static Level3 Product(int k = kTerms, int batch = 1) {
    const bool splits = Has(SharedClient(), "wgmma");
    const Splitting& way = GetParam();
    Level3 call(absl::StrCat(way.routine, " ", splits ? way.m : 120, "x", splits ? way.n : 130, "x",
                             k, " x", batch));
    if (splits) {
      EXPECT_THAT(call.Kernels(SharedClient()),
                  ::testing::HasSubstr(k == kTerms ? way.kernel : "wgmma"))
          << k;
    }
    return call;
  }

  // Multiplies each element by a random power of two.
  static void Spread(Matrix& matrix, int lowest, int highest) {
    std::mt19937_64 engine(Seed() + matrix.rows());
    std::uniform_int_distribution<int> exponent(lowest, highest);
    matrix.Fill(
        [&](int64_t i, int64_t j) { return matrix.At(i, j) * std::ldexp(1.0, exponent(engine)); });
  }

  static void MakeIdentity(Matrix& matrix) {
    matrix.Fill([](int64_t i, int64_t j) { return i == j ? 1.0 : 0.0; });
  }

  // The largest |error| / (|a| |b|) of each result, over a quarter of a million elements. That of a
  // few hundred varies by a factor of two from one sample to the next.
  static std::array<double, 2> LargestErrors(const Level3& call,
                                             const std::array<Matrix, 2>& results) {
    constexpr int64_t kRows = 120;
    constexpr int64_t kColumns = 2048;
    struct Term {
      double re, im, size;
    };
    const auto line_of = [&](const auto& element) {
      std::vector<Term> line(call.blas.k);
      for (int64_t p = 0; p < call.blas.k; ++p) {
        const Number value = element(p);
        line[p] = {value.real(), value.imag(), std::abs(value)};
      }
      return line;
    };
    std::vector<std::vector<Term>> rows(kRows);
    for (int64_t i = 0; i < kRows; ++i)
      rows[i] = line_of([&](int64_t p) { return call.a.At(i, p); });
    std::array<double, 2> largest{};
    for (int64_t j = 0; j < kColumns; ++j) {
      const std::vector<Term> column = line_of([&](int64_t p) { return call.b.At(p, j); });
      for (int64_t i = 0; i < kRows; ++i) {
        Term sum{};
        for (int64_t p = 0; p < call.blas.k; ++p) {
          const Term x = rows[i][p];
          const Term y = column[p];
          sum = {sum.re + x.re * y.re - x.im * y.im, sum.im + x.re * y.im + x.im * y.re,
                 sum.size + x.size * y.size};
        }
        for (size_t which = 0; which < results.size(); ++which) {
          const double error =
              std::abs(results[which].At(i, j) - Number(sum.re, sum.im)) / sum.size;
          largest[which] = std::isnan(error) ? INFINITY : std::max(largest[which], error);
        }
      }
    }
    return largest;
  }

  // In the rows and columns that both have.
  static int64_t Differences(const Matrix& left, const Matrix& right) {
    int64_t count = 0;
    for (int64_t j = 0; j < std::min(left.columns(), right.columns()); ++j) {
      for (int64_t i = 0; i < std::min(left.rows(), right.rows()); ++i) {
        count += left.At(i, j) != right.At(i, j) ? 1 : 0;
      }
    }
    return count;
  }
};

TEST_P(TrueF32Test, IsNoWorseThanThePlainKernel) {
  if (!Has(SharedClient(), "wgmma")) GTEST_SKIP() << "this device has only the plain kernel";
  const Daemon plain({.flags = {"--disable-capability=mma"}});
  const Client plain_client = plain.Connect();
  for (const int k : {128, kTerms, 2048}) {
    for (const std::string_view data : {"signed", "positive", "wide"}) {
      Level3 call = Product(k);
      for (Matrix* factor : {&call.a, &call.b}) {
        if (data == "wide") Spread(*factor, -12, 40);
        if (data != "positive") continue;
        factor->Fill([&](int64_t i, int64_t j) {
          return Number(std::abs(factor->At(i, j).real()), std::abs(factor->At(i, j).imag()));
        });
      }
      EXPECT_THAT(call.Kernels(plain_client), ::testing::HasSubstr("gemm_tiled"));
      const auto [error, plain_error] =
          LargestErrors(call, {call.Run(SharedClient()), call.Run(plain_client)});
      EXPECT_LT(plain_error, 1e-5) << "the reference is wrong";
      EXPECT_LE(error, plain_error) << k << ' ' << data;
      std::cout << k << ' ' << data << ": " << error << " against " << plain_error << '\n';
    }
  }
}

TEST_P(TrueF32Test, TheIdentityChangesNothing) {
  // The second range has subnormal numbers, and ones that bf16 would round to infinity.
  for (const auto& [lowest, highest] : {std::pair{-8, 40}, std::pair{-140, 127}}) {
    for (const bool from_left : {false, true}) {
      Level3 call = Product();
      Matrix& data = from_left ? call.b : call.a;
      Spread(data, lowest, highest);
      if (highest == 127) data.Set(5, 7, std::numeric_limits<float>::max());
      MakeIdentity(from_left ? call.a : call.b);
      EXPECT_EQ(Differences(call.Run(SharedClient()), data), 0) << lowest << ' ' << from_left;
    }
  }
}

TEST_P(TrueF32Test, InfinityAndNanReachOnlyTheirOwnLines) {
  Level3 call = Product(kTerms, 2);
  const Matrix finite = call.Run(SharedClient());
  call.a.Set(3, 900, INFINITY, 1);
  call.b.Set(17, 110, NAN, 1);
  const Matrix result = call.Run(SharedClient());
  EXPECT_EQ(Differences(result, finite), 0) << "the first item has nothing to do with the second";
  for (int64_t line = 0; line < 110; ++line) {
    ASSERT_TRUE(std::isnan(result.At(line, 110, 1).real()));
    if (IsComplex(call.blas.type)) {
      ASSERT_FALSE(std::isfinite(result.At(3, line, 1).real()));
    } else {
      ASSERT_EQ(result.At(3, line, 1).real(), INFINITY * call.b.At(900, line, 1).real());
    }
    ASSERT_LT(std::abs(result.At(4 + line, line, 1) - finite.At(4 + line, line, 1)), 1e-3);
  }
}

TEST_P(TrueF32Test, NormalFactorsGiveSubnormalResults) {
  Level3 call = Product();
  call.a.Fill([](int64_t i, int64_t) { return static_cast<double>(i + 1) * 0x1p-75; });
  call.b.Fill([](int64_t, int64_t j) { return static_cast<double>(j % 3) * 0x1p-74; });
  call.c.Fill(
      [](int64_t i, int64_t j) { return static_cast<double>((i + 1) * (j % 3)) * 0x1p-139; });
  EXPECT_EQ(Differences(call.Run(SharedClient()), call.c), 0);
}

INSTANTIATE_TEST_SUITE_P(Gemm, TrueF32Test,
                         ::testing::Values(Splitting{"sgemm", "wgmma_split", 2048, 2048},
                                           Splitting{"cgemm", "wgmma_split", 2048, 2048},
                                           Splitting{"sgemm", "wgmma_fused", 120, 16000},
                                           Splitting{"cgemm", "wgmma_fused", 120, 16000}));

TEST(TriangularProductTest, ANanReachesOnlyTheRowsThatItIsMultipliedInto) {
  constexpr int64_t kRow = 70;
  for (const char* problem : {"strmm 150x9", "ctrmm 150x9 upper", "dtrmm 300x9"}) {
    Level3 call(problem);
    const Matrix finite = call.Run(SharedClient());
    call.b.Set(kRow, 4, NAN);
    const Matrix result = call.Run(SharedClient());
    for (int64_t i = 0; i < result.rows(); ++i) {
      if (call.blas.uplo == Triangle::kLower ? i >= kRow : i <= kRow) {
        ASSERT_TRUE(std::isnan(result.At(i, 4).real())) << problem << ", row " << i;
      } else {
        ASSERT_LT(std::abs(result.At(i, 4) - finite.At(i, 4)), 1e-4) << problem << ", row " << i;
      }
    }
  }
}

// An H100 packs these straight from the operands, and copies only the items that it cannot split.
TEST(TriangularProductTest, OnlyOneItemOfALargeBatchIsUnusual) {
  const bool splits = Has(SharedClient(), "wgmma");
  for (const char* routine : {"strmm", "ctrmm"}) {
    Level3 call(absl::StrCat(routine, splits ? " 2048x2100" : " 150x9", " x3 unit"));
    if (splits) {
      EXPECT_THAT(call.Kernels(SharedClient()), ::testing::StartsWith("gemm_pack"));
    }
    const Matrix usual = call.Run(SharedClient());
    EXPECT_LT(call.ErrorOf(usual), call.Tolerance()) << routine;
    call.b.Set(70, 4, NAN, 1);
    const Matrix result = call.Run(SharedClient());
    for (int64_t item = 0; item < 3; ++item) {
      for (int64_t i = 0; i < result.rows(); ++i) {
        ASSERT_EQ(std::isnan(result.At(i, 4, item).real()), item == 1 && i >= 70) << routine << i;
        const int64_t j = item == 1 && i >= 70 ? 5 : 4;
        ASSERT_LT(std::abs(result.At(i, j, item) - usual.At(i, j, item)), 1e-3) << routine << i;
      }
    }
  }
}

// Multiplying by inverted blocks would leave a residual as large as their condition number. That of
// a random triangle grows exponentially, and b = a * x keeps the solution's size from hiding it.
TEST(SolveTest, AnIllConditionedTriangleLeavesASmallResidual) {
  for (const char* problem :
       {"dtrsm 600x70", "dtrsm 300x9 t", "ztrsm 300x40 c upper", "strsm 90x300 upper"}) {
    Level3 call(problem);
    for (int64_t i = 0; i < call.blas.m; ++i) call.a.Set(i, i, i % 2 == 0 ? 0.5 : -0.5);
    call.blas.routine = Routine::kTrmm;
    call.b = call.Run(SharedClient());
    call.blas.routine = Routine::kTrsm;
    EXPECT_LT(call.ErrorOf(call.Run(SharedClient())), call.Tolerance()) << problem;
  }
}

TEST(SolveTest, ADiagonalNeedsNoRepresentableInverse) {
  for (const char* problem : {"strsm 2x1", "ctrsm 2x1"}) {
    Level3 call(problem);
    call.a.Fill([](int64_t i, int64_t j) { return i != j ? 0 : i == 0 ? 0x1p-140 : 0x1.8p127; });
    call.b.Fill([&](int64_t i, int64_t) { return call.a.At(i, i) * (i == 0 ? 3 : 0.5); });
    const Matrix x = call.Run(SharedClient());
    EXPECT_EQ(x.At(0, 0), 3.0) << problem;
    EXPECT_NEAR(x.At(1, 0).real(), 0.5, 0x1p-23) << problem;
  }
}

}  // namespace
}  // namespace kiln::test
