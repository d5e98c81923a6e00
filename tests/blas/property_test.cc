// Every routine against OpenBLAS. KILN_TEST_SCALE above 1 also tries every type on each.
#include <gmock/gmock.h>

#include "kernels/signature/routines.h"
#include "tests/blas/trial.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

using enum Routine;

constexpr std::array kTypes = {Type::kF32,  Type::kC64, Type::kF64,
                               Type::kC128, Type::kF16, Type::kBF16};

// The reference BLAS has no complex symmetric routines of level 2.
bool HasReference(Routine routine, Type type) {
  return !IsComplex(type) || !IsOneOf(routine, {kSymv, kSbmv, kSpmv, kSyr, kSpr, kSyr2, kSpr2});
}

// Each kernel costs a compile. Netlib's testers try all four of their types on every routine.
std::vector<Type> TypesFor(Routine routine, bool always_complex) {
  if (Cases(1) > 1) return {kTypes.begin(), kTypes.end()};
  const Type other = kTypes.at((static_cast<size_t>(routine) + Seed()) % kTypes.size());
  if (!always_complex || other == Type::kC64) return {other};
  return {Type::kC64, other};
}

Blas DrawSmall(Routine routine, Type type, Draws& draws) {
  const auto size = [&] { return draws.OneIn(12) ? 0 : draws.Between(1, draws.OneIn(2) ? 9 : 60); };
  return {.routine = routine,
          .type = type,
          .m = size(),
          .n = size(),
          .k = size(),
          .kl = size(),
          .ku = size()};
}

class EachRoutine : public testing::TestWithParam<int> {};

TEST_P(EachRoutine, AgreesOnSmallProblems) {
  const auto routine = static_cast<Routine>(GetParam());
  Draws draws(Seed() * 100 + GetParam());
  for (Type type : TypesFor(routine, /*always_complex=*/routine > kTrsm)) {
    if (!HasReference(routine, type)) type = Type::kF32;
    for (int64_t trial = 0; trial < Cases(routine > kTrsm ? 24 : 8); ++trial) {
      ASSERT_TRUE(AgreesWithReference(SharedClient(), DrawSmall(routine, type, draws), draws));
    }
  }
}

// Those on patches have tests of their own.
std::vector<int> RoutinesOnArrays() {
  std::vector<int> routines;
  for (const RoutineInfo& info : kRoutines) {
    if (info.kind != RoutineKind::kPatches) routines.push_back(static_cast<int>(info.routine));
  }
  return routines;
}

INSTANTIATE_TEST_SUITE_P(Blas, EachRoutine, testing::ValuesIn(RoutinesOnArrays()));

// Sizes at which sums are split, loops unrolled and solves cut into panels.
const std::vector<Blas>& LargeProblems() {
  static const std::vector<Blas> problems = {
      {.routine = kGemv, .m = 1500, .n = 1450},
      {.routine = kGemv, .m = 3, .n = 70000},
      {.routine = kGemv, .m = 70000, .n = 5},
      {.routine = kGbmv, .m = 3000, .n = 2500, .kl = 70, .ku = 200},
      {.routine = kGbmv, .m = 2500, .n = 3000, .kl = 9, .ku = 14},
      {.routine = kHbmv, .n = 2000, .k = 11},
      {.routine = kTbmv, .n = 4000, .k = 1},
      {.routine = kHemv, .n = 1100},
      {.routine = kHpmv, .n = 700},
      {.routine = kHbmv, .n = 2000, .k = 150},
      {.routine = kGemv, .m = 90, .n = 101},
      {.routine = kTrmv, .n = 130},
      {.routine = kTrmv, .n = 1500},
      {.routine = kTrsv, .n = 300},
      {.routine = kTbsv, .n = 33000, .k = 40},
      {.routine = kTbsv, .n = 2000, .k = 520},
      {.routine = kTpmv, .n = 700},
      {.routine = kTrsv, .n = 900},
      {.routine = kTpsv, .n = 600},
      {.routine = kTbsv, .n = 9000, .k = 5},
      {.routine = kTbsv, .n = 1000, .k = 300},
      {.routine = kGerc, .m = 1100, .n = 1030},
      {.routine = kHer2, .n = 1100},
      {.routine = kHpr, .n = 1100},
      {.routine = kAxpy, .n = 100001},
      {.routine = kRot, .n = 30011},
      {.routine = kDotc, .n = 200003},
      {.routine = kNrm2, .n = 100003},
      {.routine = kIamax, .n = 100003},
      {.routine = kGeam, .m = 1030, .n = 1100},
  };
  return problems;
}

class EachLargeProblem : public testing::TestWithParam<size_t> {};

TEST_P(EachLargeProblem, Agrees) {
  Blas blas = LargeProblems()[GetParam()];
  Draws draws(Seed() * 100 + GetParam());
  for (const Type type : TypesFor(blas.routine, /*always_complex=*/false)) {
    blas.type = type;
    for (int trial = 0; trial < 4; ++trial) {
      ASSERT_TRUE(AgreesWithReference(SharedClient(), blas, draws, /*plain=*/true));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Blas, EachLargeProblem, testing::Range<size_t>(0, LargeProblems().size()));

// Work-items then take several rows or items each, and work-groups several small matrices.
TEST(Blas, ManyShortRowsAgree) {
  Draws draws(Seed());
  for (auto [blas, batch] :
       std::vector<std::pair<Blas, int64_t>>{{{.routine = kGerc, .m = 37, .n = 15001}, 1},
                                             {{.routine = kAxpy, .n = 501}, 2051},
                                             {{.routine = kHpr2, .n = 45}, 515},
                                             {{.routine = kHer, .n = 70}, 131},
                                             {{.routine = kGemv, .m = 13, .n = 21}, 333},
                                             {{.routine = kTpmv, .n = 19}, 333},
                                             {{.routine = kTbsv, .n = 100, .k = 3}, 2100}}) {
    for (const Type type : TypesFor(blas.routine, /*always_complex=*/false)) {
      blas.type = type;
      EXPECT_TRUE(AgreesWithReference(SharedClient(), blas, draws, /*plain=*/true, batch));
    }
  }
}

// The tiled kernel starts at a size that grows with the device.
TEST(Blas, SymmetricProductsAgreeOnceTiled) {
  const double units = SharedClient().Devices().front().compute_units;
  Draws draws(Seed());
  for (const auto& [routine, type, tile] :
       {std::tuple{kSymv, Type::kF32, 256}, {kHpmv, Type::kC128, 128}}) {
    for (const int extra : {1, 2}) {
      const auto tiles = static_cast<int64_t>(std::sqrt(2 * units)) + extra;
      const Blas blas{.routine = routine, .type = type, .n = tiles * tile - 37};
      EXPECT_EQ(SharedClient().Describe(blas).kernels.front().name, "symv");
      EXPECT_TRUE(AgreesWithReference(SharedClient(), blas, draws, /*plain=*/true));
    }
  }
  const Blas many{.routine = kSymv, .n = 390};
  EXPECT_EQ(SharedClient().Describe(many, {.batch = 64}).kernels.front().name, "symv");
  EXPECT_TRUE(AgreesWithReference(SharedClient(), many, draws, /*plain=*/true, 64));
}

void TryEachKernel(const Client& client) {
  Draws draws(Seed());
  for (const Routine routine : {kGemv, kGbmv, kHemv, kHbmv, kHpmv, kTpmv, kTrsv, kTbsv, kGerc,
                                kHpr2, kSwap, kDotc, kNrm2, kIamax, kGeam}) {
    for (int64_t trial = 0; trial < Cases(2); ++trial) {
      EXPECT_TRUE(AgreesWithReference(client, DrawSmall(routine, Type::kC128, draws), draws));
    }
  }
  for (const Blas& blas : std::vector<Blas>{
           {.routine = kSymv, .n = 270},
           {.routine = kTpsv, .n = 270},
           {.routine = kSbmv, .n = 1600, .k = 6},
           {.routine = kGbmv, .type = Type::kF16, .m = 1300, .n = 1100, .kl = 2, .ku = 4},
           {.routine = kSpr2, .n = 515},
           {.routine = kGeam, .type = Type::kBF16, .m = 70, .n = 45},
           {.routine = kOmatcopy, .type = Type::kF16, .m = 45, .n = 70},
           {.routine = kAxpy, .n = 700},
           {.routine = kAsum, .n = 17000}}) {
    EXPECT_TRUE(AgreesWithReference(client, blas, draws, /*plain=*/true));
  }
}

// The draws give both forms, and strides that allow pairs as well as strides that do not.
TEST(Oclgrind, FindsNoFaultInHalvesReadInPairs) {
  UnderOclgrind([](const Client& client) {
    Draws draws(Seed());
    for (int trial = 0; trial < 12; ++trial) {
      const Blas blas{
          .routine = kGemv, .type = trial % 2 == 0 ? Type::kF16 : Type::kBF16, .m = 170, .n = 166};
      EXPECT_THAT(client.Describe(blas, {}, {.source = true}).kernels.front().source,
                  testing::HasSubstr("#define PAIRED 1"));
      EXPECT_TRUE(AgreesWithReference(client, blas, draws, /*plain=*/true));
    }
  });
}

TEST(Oclgrind, FindsNoRaceOrOverrun) { UnderOclgrind(TryEachKernel); }

}  // namespace
}  // namespace kiln::test
