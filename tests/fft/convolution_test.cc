// Convolution, correlation and the short-time transform, against their defining sums.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

#include "kernels/core/types.h"
#include "tests/fft/harness.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

using Mode = Convolution::Mode;
constexpr int64_t kBatch = 3;

// Runs the problem on dense operands between guards.
Tensor RunOn(const Client& client, const Problem& problem,
             const std::vector<std::pair<Tensor, Type>>& inputs, const Shape& result, Type type) {
  const auto dense = [](const Shape& shape, Type element) {
    return Strided::Of({}, {shape.begin() + 1, shape.end()}, element, shape[0]);
  };
  std::vector<ArrayRef> operands;
  for (const auto& [tensor, element] : inputs) {
    Memory memory(client, {dense(tensor.shape, element)}, 0);
    memory.Write(dense(tensor.shape, element), tensor);
    memory.Bind(operands);
  }
  Memory output(client, {dense(result, type)}, 0);
  output.Bind(operands);
  client.Run(problem, operands, {.batch = result[0]});
  output.Fetch({dense(result, type)});
  return output.Read(dense(result, type));
}

Shape Batched(int64_t batch, Shape shape) {
  shape.insert(shape.begin(), batch);
  return shape;
}

Tensor DirectSums(const Convolution& problem, const Tensor& signal, const Tensor& filter) {
  const size_t rank = signal.shape.size();
  Tensor result{signal.shape};
  Shape start(rank);
  for (size_t axis = 1; axis < rank; ++axis) {
    const int64_t n = signal.shape[axis];
    const int64_t k = filter.shape[axis];
    if (problem.mode == Mode::kFull) result.shape[axis] = n + k - 1;
    if (problem.mode == Mode::kSame) start[axis] = (k - 1) / 2;
    if (problem.mode == Mode::kValid) {
      start[axis] = std::min(n, k) - 1;
      result.shape[axis] = std::abs(n - k) + 1;
    }
    if (problem.correlate && problem.mode != Mode::kCircular) start[axis] -= k - 1;
  }
  Shape taps = filter.shape;
  taps[0] = 1;
  ForEachIndex(result.shape, [&](const Shape& at) {
    Exact& sum = result.values.emplace_back();
    int64_t tap = at[0] % filter.shape[0] * CountOf(taps);
    ForEachIndex(taps, [&](const Shape& lag) {
      const Exact weight = filter.values[tap++];
      int64_t place = at[0];
      for (size_t axis = 1; axis < rank; ++axis) {
        const int64_t n = signal.shape[axis];
        int64_t i = at[axis] + start[axis] + (problem.correlate ? lag[axis] : -lag[axis]);
        if (problem.mode == Mode::kCircular) i = (i + n) % n;
        if (i < 0 || i >= n) return;
        place = place * n + i;
      }
      sum += signal.values[place] * (problem.correlate ? std::conj(weight) : weight);
    });
  });
  return result;
}

void CheckConvolution(const Client& client, Convolution problem, int64_t batch = kBatch) {
  SCOPED_TRACE(fmt::format("{} {} by {}, mode {}, correlate {}, spectrum {}, distance {}",
                           NameOf(problem.type), fmt::join(problem.signal.shape, "x"),
                           fmt::join(problem.filter.shape, "x"), static_cast<int>(problem.mode),
                           problem.correlate, problem.filter_is_spectrum,
                           problem.filter.distance.value_or(0)));
  const Tensor signal = RandomTensor(Batched(batch, problem.signal.shape), problem.type, 1);
  Tensor filter = RandomTensor(Batched(problem.filter.distance ? batch : 1, problem.filter.shape),
                               problem.type, 2);
  const Tensor expected = DirectSums(problem, signal, filter);
  Type filter_type = problem.type;
  if (problem.filter_is_spectrum) {
    const Transform kind =
        IsComplex(problem.type) ? Transform::kComplex : Transform::kRealToComplex;
    filter = Transformed<long double>({.shape = problem.signal.shape, .transform = kind}, filter);
    filter_type = ComplexOf(problem.type);
    problem.filter.shape.clear();
    if (problem.filter.distance) problem.filter.distance = CountOf(filter.shape) / batch;
  }
  const Tensor actual = RunOn(client, problem, {{signal, problem.type}, {filter, filter_type}},
                              expected.shape, problem.type);
  EXPECT_LT(ErrorOf(actual, expected), IsDouble(problem.type) ? 1e-15 : 5e-7);
}

Convolution Of(Shape signal, Shape filter, Type type, Mode mode, bool correlate = false) {
  return {.signal = {.shape = std::move(signal)},
          .filter = {.shape = std::move(filter)},
          .type = type,
          .mode = mode,
          .correlate = correlate};
}

TEST(Convolution, EveryMode) {
  for (const Mode mode : {Mode::kFull, Mode::kSame, Mode::kValid, Mode::kCircular}) {
    CheckConvolution(SharedClient(), Of({48}, {6}, Type::kC64, mode, mode != Mode::kSame));
  }
  CheckConvolution(SharedClient(), Of({5}, {30}, Type::kF64, Mode::kValid));
  CheckConvolution(SharedClient(), Of({4, 9}, {1, 1}, Type::kF32, Mode::kFull));
}

TEST(Convolution, GivenSpectrum) {
  for (Convolution problem : {Of({1024}, {9}, Type::kC64, Mode::kCircular),
                              Of({6, 10}, {2, 3}, Type::kF32, Mode::kCircular, true),
                              Of({134}, {5}, Type::kF32, Mode::kCircular)}) {
    problem.filter_is_spectrum = true;
    CheckConvolution(HopperClient(), problem);
  }
}

TEST(Convolution, LongSignalsGoInBlocks) {
  CheckConvolution(SharedClient(), Of({5001}, {20}, Type::kF32, Mode::kSame, true));
  CheckConvolution(SharedClient(), Of({3000, 2}, {7, 1}, Type::kC64, Mode::kFull));
}

TEST(Convolution, SeveralPassesWithAFilterForEachItem) {
  Convolution problem = Of({20, 30}, {5, 4}, Type::kF32, Mode::kSame);
  problem.filter.distance = 20;
  CheckConvolution(CrampedClient(), problem);
}

Convolution WithSpectrum(Convolution problem) {
  problem.filter_is_spectrum = true;
  return problem;
}

void CheckConvolutions(const Client& client, const std::vector<Convolution>& problems) {
  ForEachCase(problems.size(), [&](size_t i) { CheckConvolution(client, problems[i]); });
}

// A work-group holds 256 points here.
TEST(Convolution, EveryWayWithoutRacesOrOverruns) {
  const std::vector<Convolution> problems = {
      // Real pairs in one pass, along the last axis and along another.
      Of({96}, {96}, Type::kF32, Mode::kCircular),
      WithSpectrum(Of({12, 5}, {3, 3}, Type::kF32, Mode::kCircular, true)),
      // Folded, in one pass and in three.
      Of({90}, {60}, Type::kF64, Mode::kSame, true), Of({700}, {400}, Type::kF32, Mode::kFull),
      // Nested, with an axis that is split and without.
      WithSpectrum(Of({1200}, {7}, Type::kF32, Mode::kCircular)),
      Of({24, 30}, {24, 30}, Type::kC64, Mode::kCircular, true),
      // Blocks on two axes, and of a circular signal.
      Of({70, 90}, {2, 3}, Type::kF32, Mode::kValid),
      Of({997}, {5}, Type::kC64, Mode::kCircular, true),
      // A prime length, whose spectrum goes back to taps.
      WithSpectrum(Of({101}, {9}, Type::kF32, Mode::kCircular))};
  UnderOclgrind([&](const Client& client) {
    CheckConvolutions(client, problems);
    // For a large batch, half a spectrum is unfolded beforehand.
    CheckConvolution(client, WithSpectrum(Of({3, 6}, {2, 2}, Type::kF32, Mode::kCircular, true)),
                     300);
  });
}

std::vector<Convolution> RandomConvolutions(int64_t count, double most_points, uint64_t salt) {
  std::mt19937_64 random(Seed() * 1000 + salt);
  const auto up_to = [&](double most) {
    return std::llround(std::pow(most, std::uniform_real_distribution(0.0, 1.0)(random)));
  };
  std::vector<Convolution> problems;
  while (std::ssize(problems) < count) {
    const auto mode = static_cast<Mode>(std::min<uint64_t>(random() % 5, 3));
    Shape signal(1 + random() % 3);
    Shape filter;
    const double longest = std::pow(most_points, 1.0 / static_cast<double>(signal.size()));
    for (int64_t& n : signal) {
      n = std::max(up_to(longest), up_to(longest));
      filter.push_back(up_to(static_cast<double>(mode < Mode::kValid ? 2 * n : n)));
    }
    // The reference takes a step for each pair of elements.
    if (CountOf(signal) * CountOf(filter) > 1 << 20) continue;
    const Type type = std::array{Type::kF32, Type::kF32, Type::kF64, Type::kC64}[random() % 4];
    Convolution problem = Of(signal, filter, type, mode, random() % 3 == 0);
    problem.filter_is_spectrum = mode == Mode::kCircular && random() % 2 == 0;
    if (random() % 5 == 0) problem.filter.distance = CountOf(filter);
    problems.push_back(problem);
  }
  return problems;
}

TEST(Convolution, RandomProblems) {
  UnderOclgrind([&](const Client& client) {
    CheckConvolutions(client, RandomConvolutions(Cases(8), 3000, 1));
  });
}

TEST(Sweep, RandomLargerConvolutions) {
  if (!OnGpu()) GTEST_SKIP() << "too many kernels for a CPU";
  CheckConvolutions(SharedClient(), RandomConvolutions(Cases(60), 2e5, 2));
}

void CheckStft(const Stft& stft) {
  const Tensor signal = RandomTensor({kBatch, stft.samples}, stft.type, 1);
  const Tensor window = RandomTensor({1, stft.frame}, RealOf(stft.type), 2);
  Tensor frames{{kBatch, (stft.samples - stft.frame) / stft.hop + 1, stft.frame}};
  ForEachIndex(frames.shape, [&](const Shape& at) {
    frames.values.push_back(signal.values[at[0] * stft.samples + at[1] * stft.hop + at[2]] *
                            (stft.windowed ? window.values[at[2]] : 1));
  });
  Tensor expected = Transformed<long double>(
      {.shape = {frames.shape[1], std::max(stft.length, stft.frame)},
       .axes = {1},
       .transform = IsComplex(stft.type) ? Transform::kComplex : Transform::kRealToComplex,
       .scale = stft.scale},
      frames);
  for (Exact& bin : expected.values) {
    if (stft.result == Stft::Result::kMagnitude) bin = std::abs(bin);
    if (stft.result == Stft::Result::kPower) bin = std::norm(bin);
  }
  std::vector<std::pair<Tensor, Type>> inputs = {{signal, stft.type}};
  if (stft.windowed) inputs.emplace_back(window, RealOf(stft.type));
  const Type type =
      stft.result == Stft::Result::kComplex ? ComplexOf(stft.type) : RealOf(stft.type);
  EXPECT_LT(ErrorOf(RunOn(SharedClient(), stft, inputs, expected.shape, type), expected), 4e-7);
}

TEST(Stft, OverlappingFrames) {
  CheckStft({.samples = 1000, .frame = 64, .hop = 16, .windowed = false});
  CheckStft({.samples = 501,
             .frame = 25,
             .hop = 7,
             .length = 32,
             .result = Stft::Result::kPower,
             .scale = 0.5});
  CheckStft({.samples = 300,
             .frame = 20,
             .hop = 30,
             .type = Type::kC64,
             .result = Stft::Result::kMagnitude});
}

}  // namespace
}  // namespace kiln::test
