#include "server/schedule/engine.h"

#include <gtest/gtest.h>

#include <complex>
#include <deque>
#include <future>
#include <numbers>
#include <numeric>
#include <random>
#include <thread>

#include "kernels/core/types.h"
#include "server/schedule/arrival.h"
#include "server/schedule/courier.h"
#include "tests/support/data.h"

namespace kiln::schedule {
namespace {

using Complex = std::complex<float>;
using Outcome = std::shared_future<absl::Status>;

constexpr int64_t kDeviceBytes = 16 << 20;
constexpr int64_t kCount = 1000;

template <typename T>
HostMemory MemoryOf(std::vector<T>& values) {
  return {std::as_writable_bytes(std::span(values))};
}

template <typename Start>
Outcome Begin(Start start) {
  const auto promise = std::make_shared<std::promise<absl::Status>>();
  start([promise](absl::Status status) { promise->set_value(std::move(status)); });
  return promise->get_future().share();
}

class EngineTest : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    const std::filesystem::path programs =
        std::filesystem::read_symlink("/proc/self/exe").parent_path();
    engine = *Engine::Create({.runtime = {.cache_dir = programs / "../test-cache",
                                          .device_bytes = kDeviceBytes,
                                          .try_shared_mailbox = true},
                              .quotas = {.pinned_bytes = 8192, .plans = 2, .sessions = 8},
                              .spin = std::chrono::microseconds(20)});
  }
  static void TearDownTestSuite() { engine.reset(); }

  static Job JobOf(const std::string& id, const Problem& problem, std::vector<JobOperand> operands,
                   int64_t batch = 1) {
    return {engine->AddPlan(id, problem), std::move(operands), batch};
  }
  // y += alpha x
  static Job Axpy(JobOperand x, JobOperand y, double alpha = 1) {
    Job job =
        JobOf("axpy", Blas{.routine = Routine::kAxpy, .n = kCount}, {std::move(x), std::move(y)});
    job.scalars = {alpha};
    return job;
  }
  static Job Transform(int64_t length, std::vector<Complex>& in, std::vector<Complex>& out) {
    return JobOf("fft" + std::to_string(length), Fft{.shape = {length}},
                 {{MemoryOf(in)}, {MemoryOf(out)}}, std::ssize(in) / length);
  }

  Outcome Submit(Job job, Ordering ordering = {}) const {
    return Begin([&](Done done) { session->Submit(std::move(job), ordering, std::move(done)); });
  }
  Outcome Upload(BufferId to, std::vector<float>& from) const {
    return Begin([&](Done done) { session->Upload(to, 0, MemoryOf(from), {}, std::move(done)); });
  }
  Outcome Download(BufferId from, std::vector<float>& to) const {
    return Begin([&](Done done) { session->Download(from, 0, MemoryOf(to), {}, std::move(done)); });
  }
  BufferId NewVector() const { return *session->Allocate(kCount * sizeof(float), {}); }

  // Holds a transfer worker until the promise is kept.
  std::promise<void> Stall(BufferId buffer, std::vector<float>& contents) const {
    std::promise<void> go;
    auto stalled = std::make_shared<std::promise<void>>();
    session->Upload(buffer, 0, MemoryOf(contents), {},
                    [stalled, wait = go.get_future().share()](const absl::Status&) {
                      stalled->set_value();
                      wait.wait();
                    });
    stalled->get_future().wait();
    return go;
  }

  static inline std::unique_ptr<Engine> engine;
  std::shared_ptr<Session> session = *engine->OpenSession("tenant");
};

TEST_F(EngineTest, OperationsOnABufferKeepTheirOrder) {
  std::mt19937_64 random(test::Seed());
  const std::array buffers = {NewVector(), NewVector(), NewVector()};
  std::array<float, 3> model{};
  std::deque<std::pair<std::vector<float>, float>> host;
  std::vector<Outcome> outcomes;
  for (int64_t i = 0; i < test::Cases(600); ++i) {
    const size_t a = random() % 3;
    const size_t b = (a + 1 + random() % 2) % 3;
    const auto value = static_cast<float>(random() % 100);
    auto& [values, expected] = host.emplace_back(std::vector<float>(kCount, value), value);
    switch (random() % 4) {
      case 0:
        outcomes.push_back(Upload(buffers.at(a), values));
        model.at(a) = value;
        break;
      case 1:
        outcomes.push_back(Download(buffers.at(a), values));
        expected = model.at(a);
        break;
      case 2:
        outcomes.push_back(Submit(Axpy({buffers.at(a)}, {buffers.at(b)}, -1)));
        model.at(b) -= model.at(a);
        break;
      default:
        outcomes.push_back(Submit(Axpy({buffers.at(a)}, {MemoryOf(values)})));
        expected += model.at(a);
    }
  }
  for (const Outcome& outcome : outcomes) ASSERT_EQ(outcome.get(), absl::OkStatus());
  for (const auto& [values, expected] : host)
    ASSERT_EQ(values, std::vector<float>(kCount, expected));
}

TEST_F(EngineTest, UploadsOfPartsKeepTheirOrderWhereTheyOverlap) {
  std::mt19937_64 random(test::Seed());
  const BufferId buffer = NewVector();
  std::vector<float> model(kCount);
  std::deque<std::pair<std::vector<float>, std::vector<float>>> host;
  std::vector<Outcome> outcomes;
  for (int64_t i = 0; i < test::Cases(1500); ++i) {
    if (random() % 40 == 0) {
      outcomes.push_back(Download(buffer, host.emplace_back(kCount, 0).first));
      host.back().second = model;
      continue;
    }
    const size_t first = random() % kCount;
    const std::vector<float> part(std::min(random() % (kCount / 4), kCount - first), i);
    std::ranges::copy(part, &model[first]);
    const HostMemory from = MemoryOf(host.emplace_back(part, part).first);
    outcomes.push_back(Begin([&](Done done) {
      session->Upload(buffer, first * sizeof(float), from, {}, std::move(done));
    }));
  }
  for (const Outcome& outcome : outcomes) ASSERT_EQ(outcome.get(), absl::OkStatus());
  for (const auto& [values, expected] : host) ASSERT_EQ(values, expected);
}

TEST_F(EngineTest, AFailureSpreadsToDependantsOnly) {
  const BufferId x = NewVector();
  const BufferId y = NewVector();
  std::vector<float> ones(kCount, 1);
  const Outcome uploaded = Upload(x, ones);
  const Outcome bad = Submit(Axpy({x}, {y, 1}), {.id = 1});
  const Outcome dependant = Submit(Axpy({x}, {y}), {.id = 2, .after = {1}});
  const Outcome its_dependant = Submit(Axpy({x}, {y}), {.id = 3, .after = {2}});
  const Outcome bystander = Submit(Axpy({x}, {y}, 5), {.id = 4});
  EXPECT_EQ(bad.get().code(), absl::StatusCode::kOutOfRange);
  EXPECT_EQ(dependant.get().code(), absl::StatusCode::kAborted);
  EXPECT_EQ(its_dependant.get().code(), absl::StatusCode::kAborted);
  EXPECT_EQ(bystander.get(), absl::OkStatus());
  EXPECT_EQ(Submit(Axpy({x}, {y}), {.after = {99}}).get().code(),
            absl::StatusCode::kInvalidArgument);
  std::vector<float> result(kCount);
  ASSERT_EQ(Download(y, result).get(), absl::OkStatus());
  EXPECT_EQ(result, std::vector<float>(kCount, 5));
}

TEST_F(EngineTest, CancelledAndLateJobsDoNotRun) {
  const BufferId x = NewVector();
  const BufferId y = NewVector();
  std::vector<float> ones(kCount, 1);
  // The jobs wait for a download, which waits for a free transfer worker.
  std::vector<std::promise<void>> stalls;
  for (unsigned i = 0; i < std::clamp(std::thread::hardware_concurrency(), 2U, 4U); ++i) {
    stalls.push_back(Stall(x, ones));
  }
  std::vector<float> result(kCount, 1);
  const Outcome gate = Download(y, result);
  const Outcome cancelled = Submit(Axpy({x}, {y}), {.id = 1});
  const Outcome late = Submit(Axpy({x}, {y}), {.deadline = std::chrono::steady_clock::now()});
  session->Cancel(1);
  for (auto& stall : stalls) stall.set_value();
  EXPECT_EQ(cancelled.get().code(), absl::StatusCode::kCancelled);
  EXPECT_EQ(late.get().code(), absl::StatusCode::kDeadlineExceeded);
  ASSERT_EQ(Download(y, result).get(), absl::OkStatus());
  EXPECT_EQ(result, std::vector<float>(kCount, 0));
}

TEST_F(EngineTest, CoalescedJobsGiveTheBitsOfLoneOnes) {
  constexpr int64_t kLength = 64;
  constexpr int kJobs = 400;
  std::vector<std::vector<Complex>> in;
  std::vector<std::vector<Complex>> alone(kJobs, std::vector<Complex>(kLength));
  auto together = alone;
  for (int i = 0; i < kJobs; ++i) {
    in.push_back(test::RandomValues<Complex>(kLength, test::Seed() + i));
    ASSERT_EQ(Submit(Transform(kLength, in[i], alone[i])).get(), absl::OkStatus());
  }
  const int64_t before = engine->Stats().jobs_coalesced;
  const auto other = *engine->OpenSession("other");
  // Submitted from a completion, they wait for that lane at least.
  std::vector<Outcome> outcomes;
  std::promise<void> submitted;
  session->Submit(Transform(kLength, in[0], alone[0]), {}, [&](const absl::Status&) {
    for (int i = 0; i < kJobs; ++i) {
      outcomes.push_back(Begin([&](Done done) {
        (i % 2 == 0 ? session : other)
            ->Submit(Transform(kLength, in[i], together[i]), {}, std::move(done));
      }));
    }
    submitted.set_value();
  });
  submitted.get_future().wait();
  for (const Outcome& outcome : outcomes) ASSERT_EQ(outcome.get(), absl::OkStatus());
  EXPECT_EQ(together, alone);
  EXPECT_GT(engine->Stats().jobs_coalesced, before);
}

TEST_F(EngineTest, PollingThreadsDeliverTheirOwnSmallJobs) {
  // More than the parcels hold, so that some wait in the backlog.
  constexpr int kJobs = 300;
  const auto poll = [&](float step) {
    std::vector<float> x(kCount, step);
    std::vector<std::vector<float>> y(kJobs, std::vector<float>(kCount, 1));
    ASSERT_EQ(Submit(Axpy({MemoryOf(x)}, {MemoryOf(y[0])})).get(), absl::OkStatus());
    EXPECT_FALSE(DeliverSmallJobs());
    std::atomic<int> delivered_here = 0;
    for (int i = 1; i < kJobs; ++i) {
      session->Submit(Axpy({MemoryOf(x)}, {MemoryOf(y[i])}), {},
                      [&, self = std::this_thread::get_id()](const absl::Status& status) {
                        delivered_here += status.ok() && std::this_thread::get_id() == self;
                      });
    }
    while (DeliverSmallJobs()) std::this_thread::yield();
    EXPECT_EQ(delivered_here, kJobs - 1);
    EXPECT_EQ(y, std::vector(kJobs, std::vector<float>(kCount, 1 + step)));
  };
  const std::array threads = {std::jthread(poll, 1), std::jthread(poll, 2), std::jthread(poll, 3)};
}

TEST_F(EngineTest, WatchedJobsEndWithAllTheirResultsEvenIfThoseLookLikeBlanks) {
  const auto copy_often = [&](Type type, int64_t count) {
    const Job job = JobOf(fmt::format("copy {} {}", SizeOf(type), count),
                          Blas{.routine = Routine::kCopy, .type = type, .n = count}, {});
    std::vector<uint16_t> from(count * SizeOf(type) / 2);
    std::vector<uint16_t> to(from.size());
    for (uint16_t round = 0; round < 700; ++round) {
      // Ordinary numbers in every type.
      std::ranges::fill(from, 0x3000 + round);
      if (round % 100 == 99 && type != Type::kF16) Blank(std::as_writable_bytes(std::span(from)));
      DeliverSmallJobs();
      const Outcome outcome = Submit({job.plan, {{MemoryOf(from)}, {MemoryOf(to)}}});
      while (DeliverSmallJobs()) std::this_thread::yield();
      ASSERT_EQ(outcome.get(), absl::OkStatus());
      ASSERT_EQ(to, from) << round;
    }
  };
  const std::array threads = {std::jthread(copy_often, Type::kF32, 1001),
                              std::jthread(copy_often, Type::kF16, 333),
                              std::jthread(copy_often, Type::kC128, 64)};
}

TEST(Arrival, NeedsEveryElement) {
  for (const Type type : {Type::kF16, Type::kF32, Type::kC32, Type::kF64}) {
    const int64_t part = std::min<int64_t>(SizeOf(RealOf(type)), 4);
    for (const int count : {1, 3, 8, 21}) {
      std::vector<std::byte> image(count * SizeOf(type));
      EXPECT_TRUE(HasArrived(image, type));
      for (int64_t at = 0; at < std::ssize(image); at += part) {
        std::ranges::fill(image, std::byte{0});
        Blank(std::span(image).subspan(at, part));
        EXPECT_FALSE(HasArrived(image, type)) << at << " of " << image.size();
      }
    }
  }
}

TEST_F(EngineTest, ABatchLargerThanTheDeviceStreamsThroughIt) {
  constexpr int64_t kLength = 64;
  auto in = test::RandomValues<Complex>(kLength * 40001);
  std::vector<Complex> out(in.size());
  ASSERT_GT(in.size() * sizeof(Complex), kDeviceBytes);
  ASSERT_EQ(Submit(Transform(kLength, in, out)).get(), absl::OkStatus());
  for (size_t first = 0; first < in.size(); first += kLength) {
    const auto k = static_cast<int64_t>(first / kLength % kLength);
    std::complex<double> sum = 0;
    for (int64_t i = 0; i < kLength; ++i) {
      const double turns = static_cast<double>(i * k) / kLength;
      sum += std::complex<double>(in[first + i]) * std::polar(1.0, -2 * std::numbers::pi * turns);
    }
    ASSERT_LT(std::abs(std::complex<double>(out[first + k]) - sum), 1e-5) << first;
  }
}

TEST_F(EngineTest, JobsOnInterleavedHostArraysKeepEachOthersResults) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "an upload takes the gaps along, unused, while the other job writes them";
#endif
  constexpr int64_t kWays = 4;
  for (const int64_t count : {100, 100000}) {
    std::vector<float> all(kWays * count, 1);
    std::vector<Outcome> outcomes;
    for (int64_t way = 0; way < kWays; ++way) {
      Job job =
          JobOf("scal" + std::to_string(count),
                Blas{.routine = Routine::kScal, .n = count, .incx = kWays}, {{MemoryOf(all), way}});
      job.scalars = {static_cast<double>(way + 2)};
      outcomes.push_back(Submit(std::move(job)));
    }
    for (const Outcome& outcome : outcomes) ASSERT_EQ(outcome.get(), absl::OkStatus());
    for (int64_t i = 0; i < std::ssize(all); ++i) ASSERT_EQ(all[i], i % kWays + 2) << i;
  }
}

TEST_F(EngineTest, APlanWithScratchRunsOnSeveralQueuesAtOnce) {
  constexpr int64_t kLong = 300000;
  const Blas sum{.routine = Routine::kSum, .n = kLong};
  std::vector<std::vector<float>> in;
  std::vector<std::vector<float>> out(12, {0});
  std::vector<Outcome> outcomes;
  for (size_t i = 0; i < out.size(); ++i) {
    in.emplace_back(kLong, static_cast<float>(i));
    outcomes.push_back(Submit(JobOf("sum", sum, {{MemoryOf(in[i])}, {MemoryOf(out[i])}})));
  }
  for (size_t i = 0; i < out.size(); ++i) {
    ASSERT_EQ(outcomes[i].get(), absl::OkStatus());
    EXPECT_EQ(out[i][0], i * kLong);
  }
  EXPECT_GT(session->Describe(JobOf("sum", sum, {}), false)->scratch_bytes, 0);
}

TEST_F(EngineTest, PooledMemoryComesBackAsZeros) {
  std::vector<float> values(kCount, 7);
  const BufferId used = NewVector();
  ASSERT_EQ(Upload(used, values).get(), absl::OkStatus());
  session = *engine->OpenSession("other");
  EXPECT_EQ(engine->Stats().total.buffer_bytes, 0);
  EXPECT_EQ(Download(used, values).get().code(), absl::StatusCode::kNotFound);
  ASSERT_EQ(Download(NewVector(), values).get(), absl::OkStatus());
  EXPECT_EQ(values, std::vector<float>(kCount, 0));
}

TEST_F(EngineTest, QuotasBindATenantOverItsSessions) {
  const auto second = *engine->OpenSession("tenant");
  const BufferId half = *session->Allocate(kDeviceBytes / 2, {});
  EXPECT_TRUE(absl::IsResourceExhausted(second->Allocate(kDeviceBytes * 7 / 16, {}).status()));
  ASSERT_EQ(session->Free(half), absl::OkStatus());
  EXPECT_EQ(second->Allocate(kDeviceBytes * 7 / 16, {}).status(), absl::OkStatus());

  for (const char* id : {"a", "b", "b"}) {
    EXPECT_EQ(session->RetainPlan(engine->AddPlan(id, Fft{})), absl::OkStatus());
  }
  EXPECT_TRUE(absl::IsResourceExhausted(second->RetainPlan(engine->AddPlan("c", Fft{}))));
  std::vector<std::byte> large(16384);
  EXPECT_TRUE(absl::IsResourceExhausted(session->Pin(MemoryOf(large)).status()));
  std::vector<std::shared_ptr<Session>> more(6);
  for (auto& one : more) one = *engine->OpenSession("tenant");
  EXPECT_TRUE(absl::IsResourceExhausted(engine->OpenSession("tenant").status()));
  EXPECT_EQ(engine->OpenSession("other").status(), absl::OkStatus());
}

}  // namespace
}  // namespace kiln::schedule
