// The planner alone, for devices that need not be there.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "kernels/fft/plan.h"
#include "tests/fft/harness.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

DeviceSpec Device(Family family, int64_t local_bytes, int max_work_group) {
  return {.name = "a test device",
          .family = family,
          .compute_units = 132,
          .max_work_group = max_work_group,
          .local_bytes = local_bytes,
          .cache_bytes = int64_t{50} << 20,
          .global_bytes = int64_t{80} << 30,
          .max_allocation_bytes = int64_t{20} << 30,
          .has_f64 = true};
}

DeviceSpec H100() { return Device(Family::kHopper, kLargeLocalBytes, 1024); }

std::vector<DeviceSpec> Devices() {
  return {H100(), Device(Family::kGpu, 16384, 256), Device(Family::kCpu, 1024, 1)};
}

Shape AnyShape(std::mt19937_64& random) {
  Shape shape(1 + random() % 4);
  for (int64_t& extent : shape) {
    extent = 1 + random() % (int64_t{2} << random() % (26 / shape.size()));
  }
  return shape;
}

absl::Status PlanAny(const Fft& fft, RecipeBuilder& recipe) { return fft::PlanFft(fft, recipe); }
absl::Status PlanAny(const Stft& stft, RecipeBuilder& recipe) {
  return fft::PlanStft(stft, recipe);
}
absl::Status PlanAny(const Convolution& convolution, RecipeBuilder& recipe) {
  return fft::PlanConvolution(convolution, recipe);
}

template <typename Problem>
absl::StatusOr<Recipe> RecipeFor(const Problem& problem, const DeviceSpec& device = H100(),
                                 int64_t batch = 1024) {
  const Tuning tuning;
  RecipeBuilder recipe(device, tuning, {.batch = batch});
  KILN_RETURN_IF_ERROR(PlanAny(problem, recipe));
  return std::move(recipe).Finish();
}

template <typename Problem>
void ExpectRefused(const Problem& problem, const std::string& field) {
  EXPECT_THAT(std::string(RecipeFor(problem).status().message()), testing::StartsWith(field));
}

TEST(Planning, WhatFitsLocalMemoryTakesOneKernel) {
  for (const Fft& fft : {Fft{.shape = {128, 128}}, Fft{.shape = {10007}}, Fft{.shape = {15625}},
                         Fft{.shape = {48000}, .transform = Transform::kRealToComplex}}) {
    const Recipe recipe = RecipeFor(fft).value();
    EXPECT_EQ(recipe.launches.size(), 1) << Describe({fft});
    EXPECT_TRUE(recipe.scratch.empty());
  }
  const Convolution filtering{.signal = {.shape = {8192}},
                              .type = Type::kC64,
                              .mode = Convolution::Mode::kCircular,
                              .filter_is_spectrum = true};
  EXPECT_EQ(RecipeFor(filtering).value().launches.size(), 1);
}

TEST(Planning, OutOfPlaceSmoothLengthsWorkInTheirOutput) {
  for (const Shape& shape :
       std::vector<Shape>{{1 << 20}, {1 << 30}, {1080, 1920}, {256, 256, 256}}) {
    const Recipe recipe = RecipeFor(Fft{.shape = shape}).value();
    for (const Scratch& scratch : recipe.scratch)
      EXPECT_LT(scratch.bytes_per_item, CountOf(shape) / 64);
  }
}

TEST(Planning, LongRealTransformsWorkInTheirOutputToo) {
  constexpr int64_t kLength = int64_t{1} << 27;
  const Fft fft{.shape = {kLength}, .transform = Transform::kRealToComplex};
  const Recipe recipe = RecipeFor(fft, H100(), 1).value();
  ASSERT_EQ(recipe.scratch.size(), 1);
  EXPECT_LT(recipe.scratch[0].bytes_per_item, kLength / 4);
}

TEST(Planning, SmallFiltersAndSmallCosineBlocksTakeOnePassOverTheBatch) {
  const auto passes = [](const auto& problem) {
    return std::ranges::count(RecipeFor(problem).value().launches, false, &Launch::once);
  };
  EXPECT_EQ(passes(Convolution{.signal = {.shape = {1080, 1920}}, .filter = {.shape = {9, 9}}}), 1);
  EXPECT_EQ(passes(Convolution{.signal = {.shape = {99, 99, 99}}, .filter = {.shape = {3, 3, 3}}}),
            1);
  EXPECT_EQ(passes(Fft{.shape = {8, 8, 8}, .transform = Transform::kDct2}), 1);
  EXPECT_EQ(passes(Convolution{.signal = {.shape = {1 << 20}}, .filter = {.shape = {1 << 19}}}), 3);
}

TEST(Planning, BatchesLargerThanTheCacheRunAsOneChain) {
  DeviceSpec device = H100();
  device.capabilities = {Capability::kPtx};
  const Fft fft{.shape = {65536}, .in_place = true};
  const Recipe chained = RecipeFor(fft, device, 1 << 14).value();
  EXPECT_THAT(chained.kernels.back().name, testing::StartsWith("chain"));
  for (const Scratch& scratch : chained.scratch) {
    EXPECT_LT(scratch.fixed_bytes + (scratch.bytes_per_item << 14), device.cache_bytes);
  }
  EXPECT_THAT(RecipeFor(fft, device, 4).value().kernels.back().name, testing::StartsWith("fft"));
}

TEST(Planning, SourceDoesNotDependOnTheBatchOrTheScale) {
  EXPECT_EQ(RecipeFor(Fft{.shape = {60}, .scale = 2}, H100(), 1).value().kernels[0].source,
            RecipeFor(Fft{.shape = {60}, .scale = 3}, H100(), 4096).value().kernels[0].source);
}

TEST(Planning, AnyCaseHasAPlanOnAnyDevice) {
  std::mt19937_64 random(Seed());
  const std::vector<DeviceSpec> devices = Devices();
  for (int64_t i = 0; i < Cases(150); ++i) {
    const Case test = RandomCase(random, AnyShape(random));
    const DeviceSpec& device = devices[i % devices.size()];
    const absl::StatusOr<Recipe> recipe = RecipeFor(test.fft, device);
    ASSERT_TRUE(recipe.ok()) << recipe.status() << " " << Describe(test);
    for (const Launch& launch : recipe->launches) {
      EXPECT_LE(launch.grid.group_size, device.max_work_group) << Describe(test);
    }
  }
}

TEST(Planning, AnyConvolutionHasAPlanOnAnyDevice) {
  std::mt19937_64 random(Seed());
  const std::vector<DeviceSpec> devices = Devices();
  for (int64_t i = 0; i < Cases(150); ++i) {
    using Mode = Convolution::Mode;
    Convolution problem{.signal = {.shape = AnyShape(random)},
                        .type = static_cast<Type>(random() % 6),
                        .mode = static_cast<Mode>(std::min<uint64_t>(random() % 6, 3)),
                        .correlate = random() % 2 == 0};
    problem.filter_is_spectrum = problem.mode == Mode::kCircular && random() % 2 == 0;
    for (const int64_t n : problem.filter_is_spectrum ? Shape() : problem.signal.shape) {
      problem.filter.shape.push_back(1 + static_cast<int64_t>(random() % n >> random() % 8));
    }
    const auto recipe = RecipeFor(problem, devices[i % devices.size()], 1 << random() % 12);
    ASSERT_TRUE(recipe.ok()) << recipe.status() << " in case " << i;
  }
}

TEST(Planning, ManyShortAxesAndHugePrimes) {
  EXPECT_TRUE(RecipeFor(Fft{.shape = Shape(28, 2)}).ok());
  EXPECT_TRUE(RecipeFor(Fft{.shape = {400000009}}).ok());
  EXPECT_TRUE(RecipeFor(Fft{.shape = {0, 8}, .axes = {1}}).value().launches.empty());
}

TEST(Planning, RefusalsNameTheField) {
  ExpectRefused(Fft{}, "shape");
  ExpectRefused(Fft{.shape = {0}}, "shape");
  ExpectRefused(Fft{.shape = {-4}}, "shape");
  ExpectRefused(Fft{.shape = {int64_t{1} << 40, int64_t{1} << 40}}, "shape");
  ExpectRefused(Fft{.shape = {int64_t{1} << 40}, .input = {.shape = {4}}}, "shape");
  ExpectRefused(Fft{.shape = {1}, .transform = Transform::kDct1}, "shape");
  ExpectRefused(Fft{.shape = {4}, .axes = {1}}, "axes");
  ExpectRefused(Fft{.shape = {4, 4}, .axes = {1, -1}}, "axes");
  ExpectRefused(Fft{.shape = {4}, .scale = NAN}, "scale");
  ExpectRefused(Fft{.shape = {4, 4}, .axes = {1}, .input = {.shape = {3, 4}}}, "input.shape");
  ExpectRefused(Fft{.shape = {4}, .output = {.shape = {5}}}, "output.shape");
  ExpectRefused(Fft{.shape = {4, 4}, .output = {.strides = {1, 1}}}, "output");
  ExpectRefused(
      Fft{.shape = {4}, .in_place = true, .input = {.distance = 4}, .output = {.distance = 5}},
      "output.distance");
  ExpectRefused(Convolution{}, "signal.shape");
  ExpectRefused(Convolution{.signal = {.shape = {8}}}, "filter.shape");
  ExpectRefused(Convolution{.signal = {.shape = {8, 2}},
                            .filter = {.shape = {2, 8}},
                            .mode = Convolution::Mode::kValid},
                "filter.shape");
  ExpectRefused(Stft{.samples = 10, .frame = 16, .hop = 4}, "samples");
  ExpectRefused(Stft{.samples = 100, .frame = 16}, "hop");
}

}  // namespace
}  // namespace kiln::test
