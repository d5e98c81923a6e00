// Host operands with gaps travel packed. The same job on buffers, which never are, is the
// reference.
#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/service/common.h"

namespace kiln::test {
namespace {

class Sparse : public testing::TestWithParam<bool> {
 protected:
  // All operands lie in one array, at these offsets.
  template <typename T>
  void ExpectSameAsOnBuffers(const Problem& problem, const std::vector<int64_t>& offsets,
                             const JobOptions& options, size_t count) {
    std::vector<T> memory = RandomValues<T>(count);
    const std::vector<T> before = memory;
    const Buffer buffer = client.Upload(memory);
    std::vector<ArrayRef> on_host;
    std::vector<ArrayRef> on_device;
    for (const int64_t offset : offsets) {
      on_host.emplace_back(memory, offset);
      on_device.emplace_back(buffer, offset);
    }
    client.Run(problem, on_device, options);
    client.Run(problem, on_host, options);
    const std::vector<T> expected = buffer.Read<T>();
    size_t changed = 0;
    for (size_t i = 0; i < count; ++i) {
      changed += expected[i] != before[i];
      ASSERT_LE(std::abs(memory[i] - expected[i]), expected[i] == before[i] ? 0 : 1e-4) << i;
    }
    EXPECT_GT(changed, 0);
  }

  int64_t Below(int64_t limit) { return static_cast<int64_t>(random() % limit); }

  const Client client{
      {.address = GetParam() ? SharedDaemon().address() : SharedDaemon().tcp_address()}};
  std::mt19937_64 random{Seed()};
};

INSTANTIATE_TEST_SUITE_P(All, Sparse, testing::Bool(),
                         [](const auto& local) { return local.param ? "Local" : "Tcp"; });

TEST_P(Sparse, BlocksOfOneMatrix) {
  for (int64_t trial = 0; trial < Cases(4); ++trial) {
    const int64_t ld = 1000 + Below(3);
    Blas gemm{.m = 9, .n = 7, .k = 5, .lda = ld, .ldb = ld, .ldc = ld};
    if (trial % 2 == 1) gemm.distances = {0, 40, 20 * ld};
    const JobOptions options{.batch = trial % 4 < 2 ? 3 : 1, .scalars = {2, trial % 3 * 0.5}};
    ExpectSameAsOnBuffers<float>(gemm, {Below(5), 20 + Below(5), 200 + Below(5)}, options, 60 * ld);
  }
}

TEST_P(Sparse, VectorsInEitherDirection) {
  for (const int64_t incx : {500, -500, 0}) {
    ExpectSameAsOnBuffers<float>(
        Blas{.routine = Routine::kAxpy, .n = 50, .incx = incx, .incy = -1000}, {3, 4}, {.batch = 2},
        100'000);
  }
}

TEST_P(Sparse, Transforms) {
  constexpr int64_t kRow = 2000;
  const Array columns{.strides = {kRow}, .distance = 1};
  const Array reversed{.strides = {-2}, .distance = kRow};
  const JobOptions five{.batch = 5};
  const auto expect = [&](const Problem& problem, const std::vector<int64_t>& offsets) {
    ExpectSameAsOnBuffers<Complex>(problem, offsets, five, kLength * kRow);
  };
  expect(Fft{.shape = {kLength}, .input = columns, .output = reversed}, {0, 100});
  expect(Fft{.shape = {kLength}, .in_place = true, .input = columns}, {7});
  expect(Pipeline{.input = {.shape = {2, 3}, .strides = {kRow, 300}, .distance = 1},
                  .steps = {Pointwise{.value = 2}},
                  .output = {.strides = {2, 10}}},
         {0, 9 * kRow});
}

TEST_P(Sparse, AnOutputThatOverlapsAnInputIsStillRefused) {
  std::vector<float> memory(100'000);
  const Blas axpy{.routine = Routine::kAxpy, .n = 50, .incx = 1000, .incy = 500};
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "overlap", [&] {
    client.Run(axpy, {{memory, 0}, {memory, 1500}});
  }));
}

TEST_P(Sparse, GapsAreNeverTouched) {
  // Each element has a page to itself, and those between cannot be read.
  constexpr int64_t kStep = 1 << 24;
  constexpr int64_t kCount = 1000;
  constexpr size_t kBytes = kCount * kStep * sizeof(float);
  void* mapped =
      mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(mapped, MAP_FAILED);
  const std::span x(static_cast<float*>(mapped), kCount * kStep);
  for (int64_t i = 0; i < kCount; ++i) {
    ASSERT_EQ(mprotect(&x[i * kStep], 1, PROT_READ | PROT_WRITE), 0);
    x[i * kStep] = static_cast<float>(i);
  }
  client.Run(Blas{.routine = Routine::kScal, .n = kCount, .incx = kStep}, {x}, {.scalars = {3}});
  for (int64_t i = 0; i < kCount; ++i) EXPECT_EQ(x[i * kStep], 3 * i);
  munmap(mapped, kBytes);
}

TEST_P(Sparse, LargeOperandsArePackedInPieces) {
  constexpr int64_t kCount = 2'100'001;
  for (const Routine routine : {Routine::kCopy, Routine::kAxpy}) {
    const Blas blas{.routine = routine, .type = Type::kF64, .n = kCount, .incx = 2, .incy = 2};
    ExpectSameAsOnBuffers<double>(blas, {0, 1}, {}, 2 * kCount);
  }
}

}  // namespace
}  // namespace kiln::test
