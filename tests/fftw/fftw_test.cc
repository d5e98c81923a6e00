#include <gmock/gmock.h>

#include <array>
#include <csignal>
#include <fstream>
#include <numeric>
#include <random>

#include "kiln/client.h"
#include "tests/fftw/both.h"

extern "C" {
void dfftw_plan_dft_r2c_2d_(fftw_plan*, const int*, const int*, double*, double*, const int*);
void dfftw_plan_many_r2r_(fftw_plan*, const int*, const int*, const int*, double*, const int*,
                          const int*, const int*, double*, const int*, const int*, const int*,
                          const int*, const int*);
void dfftw_plan_guru_r2r_(fftw_plan*, const int*, const int*, const int*, const int*, const int*,
                          const int*, const int*, const int*, double*, double*, const int*,
                          const int*);
void dfftw_execute_(const fftw_plan*);
}

namespace kiln::test {
namespace {

constexpr int kFlags = FFTW_ESTIMATE | FFTW_UNALIGNED;
using Doubles = Pointer<double>;

TEST(Fftw, BasicInterface) {
  ExpectSame([](Library library, Doubles in, Doubles out) {
    RunOnce(library, CALL(fftw_plan_dft_1d)(6, in, out, FFTW_FORWARD, kFlags));
    RunOnce(library, CALL(fftw_plan_dft_2d)(4, 6, out, out, FFTW_BACKWARD, kFlags));
    RunOnce(library, CALL(fftw_plan_dft_r2c_3d)(2, 3, 5, in, out + 100, kFlags));
    RunOnce(library, CALL(fftw_plan_dft_c2r_1d)(6, in, out + 200, kFlags));
    RunOnce(library, CALL(fftw_plan_dft)(0, nullptr, in, out + 300, FFTW_FORWARD, kFlags));
    RunOnce(library, CALL(fftw_plan_dft_c2r_2d)(4, 6, in, out + 400, kFlags));
  });
}

TEST(Fftw, RealInPlaceHasPaddedRowsInFloat) {
  ExpectSame<float>([](Library library, Pointer<float>, Pointer<float> data) {
    RunOnce(library, CALL(fftwf_plan_dft_r2c_2d)(4, 6, data, data, kFlags));
    std::copy_n(data.reals, 32, data.reals + 100);
    RunOnce(library, CALL(fftwf_plan_dft_c2r_2d)(4, 6, data, data, kFlags));
    for (int row = 0; row < 4; ++row) std::fill_n(data.reals + 8 * row + 6, 2, 0);
  });
}

TEST(Fftw, ABatchOfOddRealRowsInPlace) {
  ExpectSame<float>([](Library library, Pointer<float>, Pointer<float> data) {
    const int n = 5;
    RunOnce(library, CALL(fftwf_plan_many_dft_r2c)(1, &n, 3, data, nullptr, 1, 6, data, nullptr, 1,
                                                   3, kFlags));
  });
}

TEST(Fftw, EveryRealToRealKind) {
  for (int kind = FFTW_R2HC; kind <= FFTW_RODFT11; ++kind) {
    SCOPED_TRACE(kind);
    ExpectSame([&](Library library, Doubles in, Doubles out) {
      const int n = kind == FFTW_DHT ? 5 : 6;
      RunOnce(library, CALL(fftw_plan_r2r_1d)(n, in, out, fftw_r2r_kind(kind), kFlags));
    });
  }
}

TEST(Fftw, MixedKindsInPlace) {
  ExpectSame([](Library library, Doubles, Doubles data) {
    RunOnce(library, CALL(fftw_plan_r2r_3d)(3, 4, 6, data, data, FFTW_HC2R, FFTW_R2HC, FFTW_REDFT10,
                                            kFlags));
  });
}

TEST(Fftw, AdvancedInterface) {
  ExpectSame([](Library library, Doubles in, Doubles out) {
    const std::array n = {4, 6};
    const std::array embedded = {5, 9};
    const auto plan_many = CALL(fftw_plan_many_dft);
    RunOnce(library, plan_many(2, n.data(), 3, in, embedded.data(), 2, 100, out, nullptr, 1, 30,
                               FFTW_FORWARD, kFlags));
    RunOnce(library, plan_many(1, &n[0], 6, in, nullptr, 6, 1, out + 400, nullptr, 6, 1,
                               FFTW_FORWARD, kFlags));
    RunOnce(library,
            plan_many(1, &n[0], 0, in, nullptr, 1, 4, out, nullptr, 1, 4, FFTW_FORWARD, kFlags));
    RunOnce(library, CALL(fftw_plan_many_dft_r2c)(1, &n[1], 5, in, nullptr, 1, 2, out + 600,
                                                  nullptr, 5, 1, kFlags));
  });
}

TEST(Fftw, SplitArraysAndNewArrayExecution) {
  ExpectSame([](Library library, Doubles in, Doubles out) {
    const fftw_iodim64 dim{6, -2, 1};
    const fftw_iodim64 loop{3, 20, 7};
    const Doubles last = in + 10;
    // With the parts exchanged the transform is the inverse.
    fftw_plan plan =
        CALL(fftw_plan_guru64_split_dft)(1, &dim, 1, &loop, last + 1, last, out, out + 50, kFlags);
    CALL(fftw_execute_split_dft)(plan, last + 101, last + 100, out + 100, out + 150);
    RunOnce(library, plan);
    RunOnce(library, CALL(fftw_plan_guru64_split_dft_r2c)(1, &dim, 1, &loop, last, out + 200,
                                                          out + 250, kFlags));
    plan = CALL(fftw_plan_dft_r2c_1d)(6, in, out + 300, kFlags);
    CALL(fftw_execute_dft_r2c)(plan, in + 40, out + 320);
    RunOnce(library, plan);
  });
}

TEST(Fftw, RankZeroTransposesInPlace) {
  ExpectSame([](Library library, Doubles, Doubles data) {
    const std::array<fftw_iodim, 2> loops = {{{3, 5, 1}, {5, 1, 3}}};
    RunOnce(library,
            CALL(fftw_plan_guru_r2r)(0, nullptr, 2, loops.data(), data, data, nullptr, kFlags));
  });
}

// Nests the axes in a random order, with random gaps.
void DrawStrides(std::mt19937_64& random, std::vector<fftw_iodim>& dims, int fftw_iodim::*stride) {
  std::vector<int> order(dims.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  int step = 1 + static_cast<int>(random() % 4 == 0);
  for (const int axis : order) {
    dims[axis].*stride = step;
    step *= dims[axis].n + static_cast<int>(random() % 4 == 0);
  }
}

TEST(Fftw, RandomGuruPlans) {
  std::mt19937_64 random(Seed());
  for (int64_t trial = 0; trial < Cases(6); ++trial) {
    SCOPED_TRACE(trial);
    const int rank = 1 + static_cast<int>(random() % 2);
    const int loop_rank = static_cast<int>(random() % 3);
    std::vector<fftw_iodim> dims(rank + loop_rank);
    for (fftw_iodim& dim : dims) dim.n = 2 + static_cast<int>(random() % 4);
    DrawStrides(random, dims, &fftw_iodim::is);
    DrawStrides(random, dims, &fftw_iodim::os);
    const std::array kinds = {fftw_r2r_kind(random() % 11), fftw_r2r_kind(random() % 11)};
    const auto program = [&](Library library, Doubles in, Doubles out) {
      const auto run = [&](auto planner, auto... rest) {
        RunOnce(library, planner(rank, dims.data(), loop_rank, dims.data() + rank, in, out, rest...,
                                 kFlags));
      };
      if (trial % 3 == 0) run(CALL(fftw_plan_guru_dft), FFTW_BACKWARD);
      if (trial % 3 == 1) run(CALL(fftw_plan_guru_dft_r2c));
      if (trial % 3 == 2) run(CALL(fftw_plan_guru_r2r), kinds.data());
    };
    ExpectSame(program, 6000);
  }
}

TEST(Fftw, LegacyFortranInterface) {
  ExpectSame([](Library library, Doubles in, Doubles out) {
    const std::array n = {6, 4};
    const std::array embedded = {7, 4};
    const std::array strides = {1, 6};
    const std::array<int, 2> kinds = {FFTW_REDFT10, FFTW_R2HC};
    const auto [none, one, two, apart, flags] = std::array{0, 1, 2, 40, kFlags};
    std::array<fftw_plan, 3> plans{};
    CALL(dfftw_plan_dft_r2c_2d_)(&plans[0], &n[0], &n[1], in, out, &flags);
    CALL(dfftw_plan_many_r2r_)
    (&plans[1], &two, n.data(), &two, in, embedded.data(), &one, &apart, out + 100, n.data(), &one,
     &apart, kinds.data(), &flags);
    CALL(dfftw_plan_guru_r2r_)
    (&plans[2], &two, n.data(), strides.data(), strides.data(), &none, &one, &one, &one, in,
     out + 200, kinds.data(), &flags);
    for (const fftw_plan& plan : plans) {
      CALL(dfftw_execute_)(&plan);
      CALL(fftw_destroy_plan)(plan);
    }
  });
}

TEST(Fftw, LargeStridedArraysAreGatheredInParts) {
  constexpr int kBatch = 30'001;
  ExpectSame(
      [](Library library, Doubles in, Doubles out) {
        const int n = 6;
        RunOnce(library, CALL(fftw_plan_many_dft)(1, &n, kBatch, in, nullptr, 2, 13, out, nullptr,
                                                  1, 7, FFTW_FORWARD, kFlags));
      },
      size_t{26} * kBatch);
}

TEST(Fftw, OnlyTransformsThatGainGoToTheDaemon) {
  const Library library{DropIn()};
  const Client client({.address = SharedDaemon().address()});
  std::vector<double> data(size_t{24} * 30'001 + 1);
  const auto jobs = [&](const char* offload, int batch, int shift) {
    setenv("KILN_OFFLOAD", offload, 1);
    const int64_t before = client.Status().total.jobs_completed;
    const int n = 6;
    const Doubles in{data.data()};
    const Doubles out = in + ptrdiff_t{12} * batch;
    fftw_plan plan = CALL(fftw_plan_many_dft)(1, &n, batch, in, nullptr, 1, n, out, nullptr, 1, n,
                                              FFTW_FORWARD, kFlags);
    CALL(fftw_execute_dft)(plan, in, out + shift);
    CALL(fftw_destroy_plan)(plan);
    return client.Status().total.jobs_completed - before;
  };
  EXPECT_EQ(jobs("auto", 1, 0), 0);
  EXPECT_EQ(jobs("all", 1, 0), 1);
  EXPECT_EQ(jobs("auto", 1, 1), 1) << "FFTW's plan does not take another alignment";
  EXPECT_EQ(jobs("auto", 30'001, 0), 1);
  EXPECT_EQ(jobs("none", 30'001, 0), 0);
}

TEST(Fftw, BadArgumentsGiveNoPlan) {
  const Library library{DropIn()};
  std::array<double, 8> data{};
  const Doubles array{data.data()};
  EXPECT_EQ(CALL(fftw_plan_dft_1d)(0, array, array, FFTW_FORWARD, kFlags), nullptr);
  EXPECT_EQ(CALL(fftw_plan_dft)(-1, nullptr, array, array, FFTW_FORWARD, kFlags), nullptr);
  EXPECT_EQ(CALL(fftw_plan_r2r_1d)(1, array, array, FFTW_REDFT00, kFlags), nullptr);
}

TEST(Fftw, WisdomSurvivesAProgramThatLoadsAndSavesIt) {
  const Library library{DropIn()};
  const TemporaryFolder folder;
  const std::unique_ptr<char, void (*)(void*)> real(fftw_export_wisdom_to_string(), std::free);
  const std::string path = folder.Write("wisdom", real.get());
  EXPECT_EQ(CALL(fftw_export_wisdom_to_filename)(path.c_str()), 1);
  EXPECT_EQ(CALL(fftw_import_wisdom_from_string)("(fftw-3.3.10"), 0);
  EXPECT_EQ(CALL(fftw_import_wisdom_from_filename)(path.c_str()), 1);
  const std::unique_ptr<char, void (*)(void*)> kept(CALL(fftw_export_wisdom_to_string)(),
                                                    std::free);
  EXPECT_STREQ(kept.get(), real.get());
  EXPECT_EQ(library.Find<int()>("fftw_init_threads", nullptr)(), 1);
}

TEST(FftwDeathTest, ALostDaemonStopsTheProgramWithAMessage) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto program = [] {
    Daemon daemon;
    setenv("KILN_ADDRESS", daemon.address().c_str(), 1);
    setenv("KILN_OFFLOAD", "all", 1);
    setenv("KILN_RECONNECT_SECONDS", "0", 1);
    const Library library{dlopen(ProgramPath("../lib/libkiln_fftw3.so").c_str(), RTLD_NOW)};
    std::array<double, 24> data{};
    const Doubles in{data.data()};
    fftw_plan plan = CALL(fftw_plan_dft_1d)(6, in, in + 12, FFTW_FORWARD, kFlags);
    daemon.Stop(SIGKILL);
    std::filesystem::remove_all(std::filesystem::path(daemon.address().substr(5)).parent_path());
    CALL(fftw_execute)(plan);
  };
  EXPECT_DEATH(program(), "libkiln_fftw3: cannot compute.*kiln.sock");
}

}  // namespace
}  // namespace kiln::test
