// Plans of several steps through the daemon, against plain sums in double precision.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numbers>
#include <numeric>

#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

using Complex = std::complex<float>;
using Exact = std::vector<std::complex<double>>;
using Op = Pointwise::Op;

constexpr double kTolerance = 1e-6;

template <typename T>
Exact Widened(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

// x is [outer][k][inner], and the result [outer][n][inner] = sum over k of weight(k, n) * x.
template <typename Weight>
Exact Contract(const Exact& x, int64_t k, int64_t inner, int64_t n, Weight weight) {
  Exact result(x.size() / k * n);
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    for (int64_t j = 0; j < k; ++j) {
      result[i] += std::complex<double>(weight(j, i / inner % n)) *
                   x[(i / inner / n * k + j) * inner + i % inner];
    }
  }
  return result;
}

Exact Dft(const Exact& x, int64_t length, int64_t bins, double sign = -1) {
  return Contract(x, length, 1, bins, [&](int64_t j, int64_t k) {
    return std::polar(1.0, sign * 2 * std::numbers::pi * static_cast<double>(j * k) /
                               static_cast<double>(length));
  });
}

template <typename T, typename Combine>
Exact Combined(Exact x, const std::vector<T>& repeating, Combine combine) {
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] = combine(x[i], std::complex<double>(repeating[i % repeating.size()]));
  }
  return x;
}

TEST(Pipeline, FiltersBetweenTwoTransformsWithoutPassesOfItsOwn) {
  constexpr int64_t kLength = 48;
  constexpr int64_t kBatch = 5;
  const Pipeline pipeline{
      .input = {.shape = {kLength}},
      .steps = {Pointwise{.op = Op::kScale, .value = {0, 2}}, Fft{},
                Pointwise{.op = Op::kMultiplyConjugate}, Fft{.inverse = true, .scale = 1}}};
  const auto in = RandomValues<Complex>(kBatch * kLength);
  const auto filter = RandomValues<Complex>(kLength, Seed() + 1);
  std::vector<Complex> out(in.size());
  SharedClient().Run(pipeline, {in, filter, out}, {.batch = kBatch});

  Exact expected = Combined(Widened(in), std::vector<Complex>{{0, 2}}, std::multiplies());
  expected = Combined(Dft(expected, kLength, kLength), filter,
                      [](auto x, auto weight) { return x * std::conj(weight); });
  EXPECT_LT(RelativeError(out, Dft(expected, kLength, kLength, 1)), kTolerance);
  EXPECT_EQ(SharedClient().Describe(pipeline).passes.size(), 1);
}

TEST(Pipeline, FiltersRealRowsByRealGainsAndGoesOn) {
  constexpr int64_t kRows = 3;
  constexpr int64_t kLength = 20;
  constexpr int64_t kBins = kLength / 2 + 1;
  const Pipeline pipeline{
      .type = Type::kF32,
      .input = {.shape = {kRows, kLength}},
      .steps = {Fft{.axes = {1}, .transform = Transform::kRealToComplex},
                Pointwise{.op = Op::kMultiply, .type = Type::kF32, .operand = {.shape = {kBins}}},
                Fft{.axes = {1}, .transform = Transform::kComplexToReal},
                Pointwise{.op = Op::kRelu}, Fft{.axes = {1}}}};
  const auto in = RandomValues<float>(2 * kRows * kLength);
  std::vector<float> gains = RandomValues<float>(kBins, Seed() + 1);
  std::vector<Complex> out(in.size());
  SharedClient().Run(pipeline, {in, gains, out}, {.batch = 2});

  for (int64_t k = kBins; k < kLength; ++k) gains.push_back(gains[kLength - k]);
  Exact expected = Combined(Dft(Widened(in), kLength, kLength), gains, std::multiplies());
  expected = Dft(expected, kLength, kLength, 1);
  for (auto& value : expected) value = std::max(value.real() / kLength, 0.0);
  EXPECT_LT(RelativeError(out, Dft(expected, kLength, kLength)), kTolerance);
  EXPECT_EQ(SharedClient().Describe(pipeline).passes.size(), 2);
}

TEST(Pipeline, ChangesPrecisionBetweenTransforms) {
  const Pipeline pipeline{
      .input = {.shape = {12}},
      .steps = {Fft{}, Pointwise{.op = Op::kConvert, .type = Type::kC128}, Fft{}}};
  const auto in = RandomValues<Complex>(5 * 12);
  Exact out(in.size());
  SharedClient().Run(pipeline, {in, out}, {.batch = 5});
  EXPECT_LT(RelativeError(out, Dft(Dft(Widened(in), 12, 12), 12, 12)), kTolerance);
}

TEST(Pipeline, TakesAWindowedPowerSpectrumThroughAFilterBank) {
  constexpr int64_t kFrames = 7;
  constexpr int64_t kLength = 32;
  constexpr int64_t kBins = kLength / 2 + 1;
  constexpr int64_t kBands = 5;
  const Pipeline pipeline{
      .type = Type::kF32,
      .input = {.shape = {kFrames, kLength}},
      .steps = {Pointwise{.op = Op::kMultiply, .operand = {.shape = {kLength}}},
                Fft{.axes = {1}, .transform = Transform::kRealToComplex},
                Pointwise{.op = Op::kPower}, Product{.matrix = {.shape = {kBins, kBands}}},
                Pointwise{.op = Op::kAdd, .operand = {.shape = {kBands}}}}};
  const auto in = RandomValues<float>(2 * kFrames * kLength);
  const auto window = RandomValues<float>(kLength, Seed() + 1);
  const auto bank = RandomValues<float>(kBins * kBands, Seed() + 2);
  const auto bias = RandomValues<float>(kBands, Seed() + 3);
  std::vector<float> out(2 * kFrames * kBands);
  SharedClient().Run(pipeline, {in, window, bank, bias, out}, {.batch = 2});

  Exact expected = Dft(Combined(Widened(in), window, std::multiplies()), kLength, kBins);
  for (auto& value : expected) value = std::norm(value);
  expected = Contract(expected, kBins, 1, kBands,
                      [&](int64_t k, int64_t n) { return bank[k * kBands + n]; });
  EXPECT_LT(RelativeError(out, Combined(expected, bias, std::plus())), kTolerance);
}

TEST(Pipeline, MultipliesEachMatrixOfAStackFromTheLeft) {
  const Pipeline pipeline{.input = {.shape = {3, 4, 6}},
                          .steps = {Product{.matrix = {.shape = {5, 4}}, .matrix_on_left = true},
                                    Pointwise{.op = Op::kMagnitude},
                                    Pointwise{.op = Op::kConvert, .type = Type::kF64}}};
  const auto in = RandomValues<Complex>(3 * 4 * 6);
  const auto matrix = RandomValues<Complex>(5 * 4, Seed() + 1);
  Guarded<double> out(3 * 5 * 6);
  const Buffer result = SharedClient().Upload(out.all());
  SharedClient().Run(pipeline, {in, matrix, {result, Guarded<double>::kGuard}});
  result.Download(out.all());

  Exact expected =
      Contract(Widened(in), 4, 6, 5, [&](int64_t k, int64_t m) { return matrix[m * 4 + k]; });
  for (auto& value : expected) value = std::abs(value);
  EXPECT_LT(RelativeError(out.values(), expected), kTolerance);
  EXPECT_TRUE(out.Intact());
}

TEST(Pipeline, WithoutStepsCopiesBetweenLayouts) {
  std::vector<float> in(6);
  std::iota(in.begin(), in.end(), 0.0F);
  std::vector<float> out(6);
  SharedClient().Run(Pipeline{Type::kF32, {.shape = {2, 3}}, {}, {.strides = {1, 2}}}, {in, out});
  EXPECT_EQ(out, (std::vector<float>{0, 3, 1, 4, 2, 5}));
}

TEST(Pipeline, NamesTheStepThatIsWrong) {
  const auto expect_refusal = [](std::vector<Pipeline::Step> steps, const char* words) {
    const Pipeline pipeline{.input = {.shape = {4, 8}}, .steps = std::move(steps)};
    EXPECT_THAT([&] { SharedClient().Describe(pipeline); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr(words)));
  };
  expect_refusal({Fft{}, Product{.matrix = {.shape = {4, 4}}}},
                 "steps[1]: a matrix of shape [4, 4]");
  expect_refusal({Pointwise{.op = Op::kAdd, .operand = {.shape = {4}}}}, "steps[0]: shape [4]");
  expect_refusal({Pointwise{.op = Op::kRelu}}, "steps[0]: an activation");
  expect_refusal(std::vector<Pipeline::Step>(17, Pointwise{}), "steps");
}

}  // namespace
}  // namespace kiln::test
