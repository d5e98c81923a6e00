// Which kernels a problem reaches, and that each of them is right.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "kernels/plan/plan.h"
#include "tests/gemm/matrix.h"
#include "tests/support/daemon.h"

namespace kiln::test {
namespace {

using ::testing::HasSubstr;

// A problem, and a kernel that it launches on an H100.
struct Path {
  const char* problem;
  const char* kernel;
};

void PrintTo(const Path& path, std::ostream* out) { *out << path.problem; }

// Between columns. It leaves their alignment as it is.
constexpr int64_t kGap = 8;

constexpr Path kPaths[] = {
    {"sgemm 1101x1003x1027 nt", "gemm_wgmma_split_f32"},
    {"cgemm 803x601x707 cn", "gemm_wgmma_split_c64"},
    {"hgemm 1501x1403x1301 tn", "gemm_wgmma_f16"},
    {"bgemm 1208x1112x1000 nt", "gemm_wgmma_mapped_bf16"},
    {"hgemm 520x408x1016 x8 tn", "gemm_wgmma_mapped_f16"},
    {"hgemm 383x15x433 x50 nn", "gemm_mma_f16"},
    {"hgemm 3000x8x3064 tn", "gemm_mma_f16"},
    {"bgemm 301x203x251 x16 nt", "gemm_wgmma_fused_bf16"},
    {"sgemm 1837x99x2693 tn", "gemm_wgmma_fused_f32"},
    {"cgemm 113x1589x1545 nc", "gemm_wgmma_fused_c64"},
    {"sgemm 701x903x90 tt", "gemm_mma_f32"},
    {"cgemm 301x203x90 tf32", "gemm_mma_tf32_c64"},
    {"dgemm 1001x802x303 nn", "gemm_mma_f64"},
    {"zgemm 501x402x203 nc", "gemm_mma_c128"},
    {"dgemm 7x8x6 x20001 tn", "gemm_mma_direct_f64"},
    {"sgemm 61x64x65537 nn", "gemm_sum_parts_f32"},
    {"chemm 700x650", "gemm_wgmma_split_c64"},
    {"sherk 1500x1100 upper", "gemm_wgmma_split_f32"},
    {"strmm 1500x1100 t", "gemm_wgmma_split_f32"},
    {"strmm 200x45 x2 t unit", "gemm_mma_structured_f32"},
    {"ztrmm 23x37 x301 c upper", "gemm_mma_structured_c128"},
    {"htrmm 70x9 upper", "gemm_mma_structured_f16"},
    {"chemm 75x130 x3", "gemm_mma_structured_c64"},
    {"zherk 600x200", "gemm_mma_c128"},
    {"dtrmm 900x500 upper unit", "gemm_expand_f64"},
    {"dtrsm 1100x700", "gemm_mma_f64"},
    {"ctrsm 300x41 x3 c upper", "trsm_wavefront_c64"},
    {"strsm 13x37 x3001 t unit", "trsm_wavefront_f32"},
    {"ztrsm 150x9 upper", "trsm_wavefront_c128"},
};

Recipe RecipeForH100(const Problem& problem, int64_t batch) {
  using enum Capability;
  const DeviceSpec h100{.family = Family::kHopper,
                        .nvidia_architecture = 90,
                        .compute_units = 132,
                        .max_work_group = 1024,
                        .local_bytes = kLargeLocalBytes,
                        .global_bytes = int64_t{80} << 30,
                        .max_allocation_bytes = int64_t{19} << 30,
                        .has_f64 = true,
                        .capabilities = {kLargeLocal, kPtx, kMma, kBulkCopy, kWgmma, kTensorMap}};
  const auto hint = static_cast<int64_t>(std::bit_floor<uint64_t>(batch));
  return MakeRecipe(problem, {.batch = hint}, h100, {}).value();
}

class PathTest : public ::testing::TestWithParam<Path> {};

TEST_P(PathTest, IsPlannedForAnH100) {
  const Level3 call(GetParam().problem, kGap);
  std::vector<std::string> names;
  for (const Kernel& kernel : RecipeForH100(call.blas, call.job.batch).kernels)
    names.push_back(kernel.name);
  EXPECT_THAT(names, ::testing::Contains(GetParam().kernel));
}

TEST_P(PathTest, IsRightAndRepeatsItsBits) {
  Level3 call(GetParam().problem, kGap);
  call.job.scalars[0] = -0.5;
  call.job.scalars.back() = 0.75;
  if (SharedClient().Devices().at(0).family == "hopper") {
    EXPECT_THAT(call.Kernels(SharedClient()), HasSubstr(std::string(GetParam().kernel) + ' '));
  }
  Matrix result = call.Run(SharedClient());
  EXPECT_LT(call.ErrorOf(result), call.Tolerance());
  EXPECT_TRUE(result.AreGapsIntact());
  EXPECT_TRUE(result.bytes() == call.Run(SharedClient()).bytes());
}

INSTANTIATE_TEST_SUITE_P(Gemm, PathTest, ::testing::ValuesIn(kPaths));

TEST(PlanningTest, ManySmallSizesShareAFewKernels) {
  std::set<std::string> sources;
  for (const int64_t m : {1, 2, 3, 5, 9, 32, 65}) {
    for (const int64_t n : {1, 2, 9, 32, 65}) {
      for (const int64_t k : {1, 4, 9, 65}) {
        for (const int transposes : {0, 1, 2, 3}) {
          const Blas gemm{.trans_a = Transpose(transposes / 2),
                          .trans_b = Transpose(transposes % 2),
                          .m = m,
                          .n = n,
                          .k = k};
          for (const Kernel& kernel : RecipeForH100(gemm, 1).kernels) sources.insert(kernel.source);
        }
      }
    }
  }
  EXPECT_LE(sources.size(), 4);
}

TEST(PlanningTest, AHugeProductIsCutIntoManyLaunches) {
  const Blas gemm{.type = Type::kF64, .m = 30000, .n = 30000, .k = 30000};
  const Recipe recipe = RecipeForH100(gemm, 1);
  EXPECT_LT(recipe.flops_per_item / static_cast<double>(recipe.launches.size()), 4e11);
}

TEST(PortableTest, OclgrindFindsNoFault) {
  if (std::system("command -v oclgrind >/dev/null") != 0) GTEST_SKIP() << "no Oclgrind here";
  for (const char* family : {"--family=gpu", "--family=cpu"}) {
    const Daemon daemon({.flags = {family}, .wrapper = {"oclgrind", "--data-races"}});
    const Client client = daemon.Connect();
    for (const char* problem :
         {"sgemm 37x35x20 x2 nt", "zgemm 9x7x700 cn", "hgemm 70x9x17 tn", "chemm 35x6 upper",
          "dherk 34x5", "strmm 33x9 t unit", "ctrsm 37x9 c upper", "strsm 270x3"}) {
      Level3 call(problem, 1);
      const Matrix result = call.Run(client);
      EXPECT_LT(call.ErrorOf(result), call.Tolerance()) << problem << ' ' << family;
      EXPECT_TRUE(result.AreGapsIntact()) << problem << ' ' << family;
    }
    // Each of Oclgrind's reports names its kernel.
    EXPECT_THAT(daemon.Log(), ::testing::Not(HasSubstr("Kernel:")));
  }
}

// The tuner compares each variant with the default, which is checked here.
TEST(VariantsTest, NoneIsRejected) {
  const TemporaryFolder cache;
  const Daemon daemon({.flags = {"--cache-dir=" + cache.path().string()}});
  const Client client = daemon.Connect();
  for (const char* problem : {"sgemm 401x302x503 tn", "zgemm 150x131x170 x3 nc",
                              "hgemm 401x302x503 nt", "dtrsm 200x300"}) {
    Level3 call(problem);
    EXPECT_LT(call.ErrorOf(call.Run(client)), call.Tolerance()) << problem;
    int variants = 0;
    client.Tune(call.blas, call.job, [&](const TuningStep& step) {
      EXPECT_EQ(step.fault, "") << problem << ": " << step.variant;
      return ++variants > 0;
    });
    EXPECT_GT(variants, 1) << problem;
  }
}

}  // namespace
}  // namespace kiln::test
