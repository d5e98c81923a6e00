#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <random>
#include <vector>

#include "kernels/fft/numbers.h"
#include "tests/fft/harness.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

constexpr Transform kForward = Transform::kRealToComplex;
constexpr Transform kBackward = Transform::kComplexToReal;

// A third each: powers of two, lengths with factors up to 13, and any integer.
Shape RandomShape(std::mt19937_64& random, double least, double most) {
  const double size = std::uniform_real_distribution(std::log(least), std::log(most))(random);
  std::uniform_real_distribution<double> spread(0.6, 1.2);
  Shape shape(1 + random() % 3);
  const uint64_t family = random() % 3;
  for (int64_t& extent : shape) {
    const double length = std::exp(size / shape.size() * (shape.size() > 1 ? spread(random) : 1));
    extent = family == 0 ? 1 << std::lround(std::log2(length)) : std::lround(length);
    while (family == 1 && !fft::IsSmooth(extent, 13)) ++extent;
  }
  return shape;
}

std::vector<Case> RandomCases(int64_t count, double least, double most, uint64_t salt) {
  std::mt19937_64 random(Seed() * 1000 + salt);
  std::vector<Case> cases;
  while (std::ssize(cases) < count) {
    cases.push_back(RandomCase(random, RandomShape(random, least, most)));
  }
  return cases;
}

TEST(Fft, ComplexLengthsOfEachMethod) {
  std::vector<Case> cases;
  for (const int64_t n : {1, 2, 17, 64, 127, 360, 1009, 1024, 1994, 3003}) {
    cases.push_back({{.shape = {n}, .inverse = n % 3 == 0}, 37});
  }
  cases.push_back({{.shape = {1009}, .precision = Precision::kF64, .inverse = true}});
  cases.push_back({{.shape = {16, 12, 10}, .precision = Precision::kF64}});
  CheckAll(HopperClient(), cases);
}

TEST(Fft, RealLengthsOfEachMethod) {
  std::vector<Case> cases;
  for (const Shape& shape : std::vector<Shape>{{2}, {4}, {45}, {202}, {1000}, {6, 20}, {5, 9}}) {
    for (const Transform transform : {kForward, kBackward}) {
      cases.push_back({{.shape = shape, .transform = transform}, 70});
    }
  }
  CheckAll(SharedClient(), cases);
}

TEST(Fft, EveryCosineAndSineTransform) {
  std::vector<Case> cases;
  for (int kind = static_cast<int>(Transform::kDct1); kind <= static_cast<int>(Transform::kDst4);
       ++kind) {
    const auto transform = static_cast<Transform>(kind);
    cases.push_back({{.shape = {36}, .transform = transform, .norm = Norm::kOrtho}, 40});
    cases.push_back({{.shape = {35}, .transform = transform, .inverse = true}, 70});
  }
  CheckAll(SharedClient(), cases);
}

// Short axes go by their matrices: in pairs along the axis or across it, or without a partner.
TEST(Fft, ShortCosineAndSineTransforms) {
  std::vector<Case> cases;
  for (int kind = static_cast<int>(Transform::kDct1); kind <= static_cast<int>(Transform::kDst4);
       ++kind) {
    const auto transform = static_cast<Transform>(kind);
    cases.push_back({{.shape = {5, 8}, .transform = transform, .norm = Norm::kOrtho}, 13});
    cases.push_back({{.shape = {2, 7}, .transform = transform, .inverse = true}, 37});
  }
  cases.push_back({{.shape = {32, 32}, .transform = Transform::kDct2, .in_place = true}});
  cases.push_back(
      {{.shape = {6, 40}, .transform = Transform::kDct3, .precision = Precision::kF64}});
  UnderOclgrind([&](const Client& client) { CheckAll(client, cases); });
}

// Neighbouring lines of a long axis go as one complex line.
TEST(Fft, CosineAndSineTransformsOfTwoLongAxes) {
  std::vector<Case> cases;
  for (const Transform transform : {Transform::kDct2, Transform::kDst2}) {
    cases.push_back({{.shape = {35, 34}, .transform = transform, .norm = Norm::kOrtho}, 2});
    cases.push_back(
        {{.shape = {36, 37}, .transform = transform, .inverse = true, .norm = Norm::kOrtho}, 2});
  }
  cases.push_back({{.shape = {47, 4}, .transform = Transform::kDct2, .in_place = true}});
  cases.push_back({{.shape = {300, 4}, .transform = Transform::kDct3}});
  UnderOclgrind([&](const Client& client) { CheckAll(client, cases); });
}

// Each needs several passes in 2 KiB of local memory.
std::vector<Case> CasesOfSeveralPasses() {
  return {{{.shape = {960}}},
          {{.shape = {600}, .inverse = true, .in_place = true}},
          {{.shape = {263}}},
          {{.shape = {19 * 23}}},
          {{.shape = {48, 40}}},
          {{.shape = {1200}, .transform = kForward}},
          {{.shape = {2 * 27 * 25}, .transform = kForward, .precision = Precision::kF64}},
          {{.shape = {675}, .transform = kForward, .inverse = true}},
          {{.shape = {2 * 263}, .transform = kForward}},
          {{.shape = {30, 36}, .transform = kBackward}},
          {{.shape = {30, 36}, .transform = kBackward, .in_place = true}},
          {{.shape = {24, 25}, .transform = kBackward, .inverse = false}}};
}

TEST(Fft, SeveralPasses) {
  std::vector<Case> cases = CasesOfSeveralPasses();
  cases.push_back({{.shape = {30000}, .precision = Precision::kF64}, 2});
  cases.push_back({{.shape = {40009}}, 2});
  CheckAll(CrampedClient(), cases);
}

TEST(Fft, RandomKindsAndLayouts) { CheckAll(SharedClient(), RandomCases(Cases(14), 1, 400, 1)); }

TEST(Fft, RandomKindsAndLayoutsInSeveralPasses) {
  UnderOclgrind(
      [](const Client& client) { CheckAll(client, RandomCases(Cases(12), 200, 3000, 2)); });
}

TEST(Fft, InPlaceWithAnotherLayout) {
  CheckAll(SharedClient(),
           {{{.shape = {6, 8},
              .in_place = true,
              .input = {.strides = {8, 1}},
              .output = {.strides = {1, 6}}},
             20},
            {{.shape = {8, 6}, .axes = {1, 0}, .transform = kForward, .in_place = true}, 20},
            {{.shape = {32}, .transform = kForward, .in_place = true}, 20, 2}});
}

TEST(Fft, NoRacesOrOverrunsInAnyFamily) {
  std::vector<Case> cases = CasesOfSeveralPasses();
  for (const int64_t n : {7, 60, 37, 47}) cases.push_back({{.shape = {n}}, 9});
  cases.push_back({{.shape = {4, 12}, .transform = kForward}, 9});
  cases.push_back({{.shape = {94}, .transform = Transform::kDct2}, 5});
  cases.push_back({{.shape = {47}, .transform = Transform::kDct3}, 9});
  cases.push_back({{.shape = {94}, .transform = Transform::kDst3}, 5});
  UnderOclgrind([&](const Client& client) { CheckAll(client, cases); });
}

TEST(Traps, PaddedRealRowsComeBackInPlace) {
  std::vector<float> data = RandomValues<float>(512 * 512);
  for (size_t i = 510; i < data.size(); i += 512) data[i] = data[i + 1] = 0;
  const Buffer buffer = SharedClient().Upload(data);
  SharedClient().Run(Fft{.shape = {512, 510}, .transform = kForward, .in_place = true}, {buffer});
  SharedClient().Run(Fft{.shape = {512, 510}, .transform = kBackward, .in_place = true}, {buffer});
  std::vector<float> back = buffer.Read<float>();
  for (size_t i = 510; i < back.size(); i += 512) back[i] = back[i + 1] = 0;
  EXPECT_LT(RelativeError(back, data), 5e-7);
}

TEST(Traps, AwkwardSizes) {
  CheckAll(SharedClient(), {{{.shape = {1208, 1208}}, 1},
                            {{.shape = {65537}}, 1},
                            {{.shape = {488, 16384}, .transform = kForward}, 1, 3}});
}

TEST(Traps, InverseRealLeavesItsSpectrumAlone) {
  const std::vector<std::complex<float>> bins = {6, -2, -4, 0};
  const Buffer spectrum = SharedClient().Upload(bins);
  std::vector<float> result(4);
  SharedClient().Run(Fft{.shape = {2, 2}, .transform = kBackward}, {spectrum, result});
  EXPECT_EQ(result, (std::vector<float>{0, 1, 2, 3}));
  EXPECT_EQ(spectrum.Read<std::complex<float>>(), bins);
}

TEST(Traps, InverseRealIgnoresImaginaryPartsOfTheEndBins) {
  const Fft fft{.shape = {8192}, .transform = kBackward};
  std::vector<std::complex<float>> bins = RandomValues<std::complex<float>>(4097);
  std::vector<float> clean(8192);
  std::vector<float> dirty(8192);
  SharedClient().Run(fft, {bins, clean});
  bins.front().imag(1e30F);
  bins.back().imag(NAN);
  SharedClient().Run(fft, {bins, dirty});
  EXPECT_EQ(dirty, clean);
}

TEST(Traps, AnItemIsUntouchedByNanInItsNeighbour) {
  std::vector<float> signals = RandomValues<float>(2 * 45);
  signals[0] = NAN;
  std::vector<std::complex<float>> bins(2 * 23);
  SharedClient().Run(Fft{.shape = {45}, .transform = kForward}, {signals, bins}, {.batch = 2});
  for (size_t i = 23; i < bins.size(); ++i) EXPECT_TRUE(std::isfinite(std::abs(bins[i])));
}

// An impulse at the far end of one f16 item with 2^31 + 2^20 elements.
TEST(Traps, MoreThanTwoToThe31Elements) {
  if (!OnGpu()) GTEST_SKIP() << "needs 9 GiB on the device";
  constexpr int64_t kRows = (int64_t{1} << 21) + 1024;
  const Buffer data = SharedClient().Allocate(kRows * 1024 * 4);
  const int64_t last_row = data.size_bytes() - 4096;
  const std::vector<uint16_t> one = {0x3c00};
  data.Upload(one, last_row);
  SharedClient().Run(
      Fft{.shape = {kRows, 1024}, .axes = {1}, .precision = Precision::kF16, .in_place = true},
      {data});
  std::vector<uint16_t> row(2048);
  data.Download(row, last_row);
  for (size_t i = 0; i < row.size(); ++i) ASSERT_EQ(row[i] & 0x7fff, i % 2 == 0 ? 0x3c00 : 0) << i;
}

// The wide sweep: fft_test --gtest_filter='Sweep.*' on a GPU.
TEST(Sweep, EveryLengthTo256) {
  if (!OnGpu()) GTEST_SKIP() << "too many kernels for a CPU";
  std::vector<Case> cases;
  for (int64_t n = 1; n <= 256; ++n) cases.push_back({{.shape = {n}}, 100});
  CheckAll(SharedClient(), cases);
}

TEST(Sweep, RandomLargerAndMultidimensionalCases) {
  if (!OnGpu()) GTEST_SKIP() << "too many kernels for a CPU";
  CheckAll(SharedClient(), RandomCases(Cases(200), 256, 3e5, 3));
}

}  // namespace
}  // namespace kiln::test
