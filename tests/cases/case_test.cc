#include "client/cases/case.h"

#include <gmock/gmock.h>

namespace kiln {
namespace {

using testing::ElementsAre;

template <typename Kind>
Kind Parsed(std::string_view text) {
  return std::get<Kind>(ParseCase(text).problem);
}

TEST(Case, TransformsFillTheInputUnlessABatchIsGiven) {
  EXPECT_EQ(ParseCase("c64 1080x1920").batch, 32);
  EXPECT_EQ(ParseCase("r32 4096").batch, 32768);
  EXPECT_EQ(ParseCase("c128 1024", 1).batch, 1);
  EXPECT_EQ(ParseCase("  C64\t64 x7\r\n").batch, 7);
  EXPECT_EQ(ParseCase("sgemm 64").batch, 1);
}

TEST(Case, TransformKindsAndLayouts) {
  EXPECT_EQ(Parsed<Fft>("r64 8 inverse").transform, Transform::kComplexToReal);
  EXPECT_EQ(Parsed<Fft>("r32 8 dst3").transform, Transform::kDst3);
  EXPECT_EQ(Parsed<Fft>("c32 8").precision, Precision::kF16);
  const Fft strided = Parsed<Fft>("r32 4x8 x3 strided planar");
  EXPECT_THAT(strided.input.strides, ElementsAre(24, 3));
  EXPECT_THAT(strided.output.strides, ElementsAre(15, 3));
  EXPECT_EQ(strided.output.distance, 1);
  EXPECT_TRUE(strided.output.planar && !strided.input.planar);
  EXPECT_TRUE(Parsed<Convolution>("c64 1024 conv").filter_is_spectrum);
  EXPECT_THAT(Parsed<Convolution>("r32 64x64 same=5x3").filter.shape, ElementsAre(5, 3));
  EXPECT_EQ(Parsed<Stft>("r32 48000 stft=1024").hop, 256);
}

TEST(Case, EachStepOfAPipelineHasItsOwnWords) {
  const auto steps =
      Parsed<Pipeline>("r32 4x8 x3 then rfft axes=1 then power then left=2x4 then dct2 inverse")
          .steps;
  ASSERT_EQ(steps.size(), 4);
  EXPECT_EQ(std::get<Fft>(steps[0]).transform, Transform::kRealToComplex);
  EXPECT_THAT(std::get<Fft>(steps[0]).axes, ElementsAre(1));
  EXPECT_EQ(std::get<Pointwise>(steps[1]).op, Pointwise::Op::kPower);
  EXPECT_TRUE(std::get<Product>(steps[2]).matrix_on_left);
  EXPECT_EQ(std::get<Fft>(steps[3]).inverse, true);
  EXPECT_TRUE(std::get<Fft>(steps[3]).axes.empty());
}

TEST(Case, BlasSizesAndFlags) {
  const Blas gemm = Parsed<Blas>("zgemm 2x3x4 x9 nc row");
  EXPECT_THAT((std::vector{gemm.m, gemm.n, gemm.k}), ElementsAre(2, 3, 4));
  EXPECT_EQ(gemm.type, Type::kC128);
  EXPECT_EQ(gemm.trans_b, Transpose::kConjugateTranspose);
  EXPECT_EQ(Parsed<Blas>("dtrsm 1024x64").n, 64);
  EXPECT_EQ(Parsed<Blas>("ssyrk 8x3 t").k, 3);
  EXPECT_EQ(Parsed<Blas>("izamax 8").routine, Routine::kIamax);
  EXPECT_EQ(Parsed<Blas>("scnrm2 8").type, Type::kC64);
  EXPECT_EQ(Parsed<Blas>("scopy 8").type, Type::kF32);
}

TEST(Case, ErrorsNameTheCause) {
  for (const auto& each : {std::pair{"c64", "head and sizes"},
                           {"c65 8", "'c65'"},
                           {"c64 8y", "'8y'"},
                           {"c64 0", "positive"},
                           {"c64 8 dct2", "'dct2'"},
                           {"c64 8 then", "expected a step"},
                           {"c64 8 then fft power", "'fft'"},
                           {"c64 8 axes=1", "no axis 1"},
                           {"c64 4294967296x4294967296", "overflow"},
                           {"sgemm 2x3", "mnk"}}) {
    EXPECT_THAT([&] { ParseCase(each.first); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(each.second)));
  }
}

}  // namespace
}  // namespace kiln
