// Batches larger than a GPU's cache, whose passes run as one kernel. The other tests hold small
// batches against FFTW, and these hold large batches against small ones.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "client/cases/case.h"
#include "tests/fft/harness.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

struct Chained {
  std::string text;
  // Floats from one item to the next.
  int64_t input_distance = 0;
  int64_t output_distance = 0;
};

class ChainTest : public testing::TestWithParam<Chained> {};

TEST_P(ChainTest, AgreesWithSeparateKernels) {
  if (!OnGpu()) GTEST_SKIP() << "a CPU runs no chains";
  const int64_t input_distance = GetParam().input_distance;
  const int64_t output_distance = GetParam().output_distance;
  const Fft fft = std::get<Fft>(ParseCase(GetParam().text).problem);
  const int64_t batch = (int64_t{140} << 20) / 4 / input_distance | 1;
  const std::vector<float> values = RandomValues<float>(batch * input_distance);
  const auto transformed = [&](int64_t items_at_once) {
    const Buffer input = SharedClient().Upload(values);
    const Buffer output = SharedClient().Allocate(batch * output_distance * 4);
    const int64_t input_unit =
        fft.transform == Transform::kComplex || fft.transform == Transform::kComplexToReal ? 2 : 1;
    const int64_t output_unit =
        fft.transform == Transform::kComplex || fft.transform == Transform::kRealToComplex ? 2 : 1;
    for (int64_t item = 0; item < batch; item += items_at_once) {
      std::vector<ArrayRef> operands = {{input, item * input_distance / input_unit}};
      if (!fft.in_place) operands.emplace_back(output, item * output_distance / output_unit);
      SharedClient().Run(fft, operands, {.batch = std::min(items_at_once, batch - item)});
    }
    return (fft.in_place ? input : output).Read<float>();
  };
  EXPECT_LT(RelativeError(transformed(batch), transformed(1)), 6e-7);
}

INSTANTIATE_TEST_SUITE_P(Fft, ChainTest,
                         testing::ValuesIn(std::vector<Chained>{
                             {"c64 65536", 131072, 131072},
                             {"c64 99225 inplace inverse", 198450, 198450},
                             {"c64 32771", 65542, 65542},
                             {"c64 720x1280", 1843200, 1843200},
                             {"r32 300000", 300000, 300002},
                             {"r32 300x375 inverse", 112800, 112500},
                             {"r32 512x512 dct2", 262144, 262144}}));

}  // namespace
}  // namespace kiln::test
