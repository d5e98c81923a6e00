// IM2COL, COL2IM and CONVGEMM, against their definitions.
#include <cmath>

#include "tests/blas/trial.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

void ExpectDirectConvolution(const Client& client, int64_t trials) {
  Draws draws(Seed());
  for (int64_t trial = 0; trial < trials; ++trial) {
    const auto pair = [&](int64_t low, int64_t high) {
      return std::array{draws.Between(low, high), draws.Between(low, high)};
    };
    const Patches p{draws.Between(1, 3), pair(5, 9), pair(1, 3),          pair(0, 2),
                    pair(1, 3),          pair(1, 2), draws.Between(1, 4), draws.OneIn(2)};
    const auto places_along = [&](int d) {
      return (p.image[d] + 2 * p.padding[d] - p.dilation[d] * (p.kernel[d] - 1) - 1) / p.stride[d] +
             1;
    };
    const int64_t places = places_along(0) * places_along(1);
    const int64_t taps = p.kernel[0] * p.kernel[1];
    const int64_t terms = p.channels * taps;
    const std::vector<float> image =
        RandomValues<float>(p.channels * p.image[0] * p.image[1], trial);
    const std::vector<float> kernels = RandomValues<float>(p.kernels * terms, trial + 1);
    std::vector<float> columns(terms * places);
    std::vector<float> result(p.kernels * places);
    std::vector<float> added = image;
    for (int64_t i = 0; i < terms * places; ++i) {
      const int64_t term = i / places;
      const int64_t tap = p.flip ? taps - 1 - term % taps : term % taps;
      const int64_t y = i % places / places_along(1) * p.stride[0] - p.padding[0] +
                        tap / p.kernel[1] * p.dilation[0];
      const int64_t x = i % places % places_along(1) * p.stride[1] - p.padding[1] +
                        tap % p.kernel[1] * p.dilation[1];
      if (y < 0 || y >= p.image[0] || x < 0 || x >= p.image[1]) continue;
      const int64_t pixel = (term / taps * p.image[0] + y) * p.image[1] + x;
      columns[i] = image[pixel];
      added[pixel] += image[pixel];
      for (int64_t kernel = 0; kernel < p.kernels; ++kernel) {
        result[kernel * places + i % places] += kernels[kernel * terms + term] * image[pixel];
      }
    }

    std::vector<float> out(columns.size(), NAN);
    client.Run(Blas{.routine = Routine::kIm2col, .patches = p}, {image, out});
    EXPECT_EQ(out, columns);
    out = image;
    client.Run(Blas{.routine = Routine::kCol2im, .patches = p}, {columns, out});
    EXPECT_LT(RelativeError(out, added), 1e-6);
    out.assign(result.size(), NAN);
    client.Run(Blas{.routine = Routine::kConvgemm, .patches = p}, {image, kernels, out});
    EXPECT_LT(RelativeError(out, result), 1e-6);
  }
}

TEST(Extensions, PatchRoutinesMatchDirectConvolution) {
  ExpectDirectConvolution(SharedClient(), Cases(12));
}

TEST(Oclgrind, FindsNoFaultInPatches) {
  UnderOclgrind([](const Client& client) { ExpectDirectConvolution(client, Cases(3)); });
}

}  // namespace
}  // namespace kiln::test
