// The client's behaviour, which is the same on every road to the daemon.
#include <algorithm>
#include <future>

#include "tests/service/common.h"

namespace kiln::test {
namespace {

class Road : public testing::TestWithParam<std::string> {
 protected:
  const Client client{
      {.address = GetParam() == "Tcp" ? SharedDaemon().tcp_address() : SharedDaemon().address(),
       .shared_memory = GetParam() == "Ring"}};
  const Signal in = RandomValues<Complex>(kLength);
  Signal out = Signal(kLength);
};

INSTANTIATE_TEST_SUITE_P(All, Road, testing::Values("Ring", "UnixGrpc", "Tcp"),
                         [](const auto& road) { return road.param; });

TEST_P(Road, TransformsHostArrays) {
  EXPECT_EQ(client.IsLocal(), GetParam() == "Ring");
  EXPECT_TRUE(Transforms(client));
}

TEST_P(Road, ReportsDevicesStatusAndPlans) {
  ASSERT_FALSE(client.Devices().empty());
  EXPECT_GT(client.Devices()[0].global_bytes, 0);
  const DaemonStatus before = client.Status();
  EXPECT_EQ(before.tenant, GetParam() == "Tcp" ? "anonymous" : "uid:" + std::to_string(geteuid()));
  EXPECT_EQ(before.admin, GetParam() != "Tcp");
  ASSERT_TRUE(Transforms(client));
  EXPECT_EQ(client.Status().total.jobs_completed, before.total.jobs_completed + 1);

  const Description description = client.Describe(kFft, {.batch = 3}, {.source = true});
  EXPECT_EQ(description.plan_id, client.CreatePlan(kFft).id());
  EXPECT_EQ(description.plan_id.size(), 64);
  ASSERT_EQ(description.operands.size(), 2);
  EXPECT_TRUE(description.operands[0].needs_contents);
  EXPECT_FALSE(description.operands[1].needs_contents);
  EXPECT_EQ(description.operands[1].end, 3 * kLength * sizeof(Complex));
  ASSERT_FALSE(description.passes.empty());
  EXPECT_THAT(description.kernels[0].source, HasSubstr(description.kernels[0].name));
}

TEST_P(Road, MixesBuffersSharedArraysAndOffsets) {
  const Plan plan = client.CreatePlan(kFft);
  const auto shared = client.AllocateShared<Complex>(kLength + 4);
  EXPECT_EQ(shared[3], Complex());
  std::ranges::copy(in, shared.begin() + 4);
  const Buffer buffer = client.Allocate((kLength + 2) * sizeof(Complex));
  plan.Run({{shared, 4}, {buffer, 2}});
  const Signal result = buffer.Read<Complex>();
  EXPECT_EQ(result[1], Complex());
  EXPECT_LT(RelativeError(std::span(result).subspan(2), Dft(in)), kTolerance);

  Guarded<Complex> guarded(kLength);
  plan.Run({client.Upload(in), {guarded.all(), Guarded<Complex>::kGuard}});
  EXPECT_LT(RelativeError(guarded.values(), Dft(in)), kTolerance);
  EXPECT_TRUE(guarded.Intact());
}

TEST_P(Road, TransformsInPlace) {
  Signal ordinary = in;
  client.Run(kInPlace, {ordinary});
  EXPECT_LT(RelativeError(ordinary, Dft(in)), kTolerance);
  const auto shared = client.AllocateShared<Complex>(kLength);
  std::ranges::copy(in, shared.begin());
  client.Run(kInPlace, {shared});
  EXPECT_LT(RelativeError(shared, Dft(in)), kTolerance);
}

TEST_P(Road, JobsInFlightMayWriteEachOthersGaps) {
  const Fft strided{.shape = {kLength}, .output = {.strides = {-2}}};
  const Signal other = RandomValues<Complex>(kLength, Seed() + 1);
  Signal ordinary(2 * kLength);
  const auto shared = client.AllocateShared<Complex>(2 * kLength);
  for (const std::span<Complex> both : {std::span(ordinary), shared.span()}) {
    const Future odd = client.Submit(strided, {in, {both, 2 * kLength - 1}});
    client.Run(strided, {other, {both, 2 * kLength - 2}});
    odd.Get();
    for (const auto& [last, expected] :
         {std::pair{2 * kLength - 1, Dft(in)}, {2 * kLength - 2, Dft(other)}}) {
      for (int k = 0; k < kLength; ++k) out[k] = both[last - 2 * k];
      EXPECT_LT(RelativeError(out, expected), kTolerance);
    }
  }
}

TEST_P(Road, OverlappingOperandsTravelTogether) {
  std::vector<float> values = {1, 10, 2, 20, 3, 30};
  const Blas axpy{.routine = Routine::kAxpy, .n = 3, .incx = 2, .incy = 2};
  client.Run(axpy, {values, std::span(values).subspan(1)}, {.scalars = {2}});
  EXPECT_THAT(values, testing::ElementsAre(1, 12, 2, 24, 3, 36));

  Signal both(kLength + 2);
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "overlaps", [&] {
    client.Run(kFft, {both, std::span(both).subspan(2)});
  }));
}

TEST_P(Road, FollowsLongListsOfOffsets) {
  constexpr int64_t kItems = 40'000;
  const auto x = RandomValues<float>(kItems);
  Guarded<float> y(2 * kItems);
  std::vector<int64_t> offsets(kItems);
  for (int64_t i = 0; i < kItems; ++i) offsets[i] = 2 * (kItems - 1 - i);
  client.Run(Blas{.routine = Routine::kCopy, .n = 1},
             {x, {y.all(), Guarded<float>::kGuard, offsets}}, {.batch = kItems});
  for (int64_t i = 0; i < kItems; ++i) {
    ASSERT_EQ(y.values()[offsets[i]], x[i]);
    ASSERT_TRUE(y.IsGuard(y.values().subspan(offsets[i] + 1, 1)));
  }
  EXPECT_TRUE(y.Intact());
}

TEST_P(Road, SendsJobsLargerThanAnyMessageWithProgress) {
  constexpr int64_t kBatch = 300'001;
  const Signal large = RandomValues<Complex>(kBatch * kLength);
  Signal result(large.size());
  std::vector<int64_t> reports;
  client.Run(kFft, {large, result}, {.batch = kBatch, .progress = [&](int64_t done, int64_t total) {
                                       EXPECT_EQ(total, 2 * large.size() * sizeof(Complex));
                                       reports.push_back(done);
                                     }});
  EXPECT_LT(RelativeError(result, Dft(large)), kTolerance);
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_EQ(reports.back(), 2 * large.size() * sizeof(Complex));
}

TEST_P(Road, MovesAnyNumberOfBytes) {
  const auto words = RandomValues<double>(5'000'000);
  for (const size_t size : {0, 1, 300'001, 1 << 20, (3 << 20) + 5, 39'999'999}) {
    const auto bytes = std::as_bytes(std::span(words)).first(size);
    const Buffer buffer = client.Allocate(static_cast<int64_t>(size) + 3);
    buffer.Upload(bytes, 3);
    const auto back = buffer.Read<std::byte>();
    EXPECT_EQ(back[2], std::byte());
    EXPECT_TRUE(std::ranges::equal(std::span(back).subspan(3), bytes)) << size;
  }
}

TEST_P(Road, MovesPiecesThatAreMadeAndTakenOnTheWay) {
  const auto byte_at = [](int64_t index) { return static_cast<std::byte>(index % 251); };
  for (const int64_t size : {0, 5, 17'000'001}) {
    const Buffer buffer = client.Allocate(size + 3);
    const PieceHandler fill = [&](int64_t begin, std::span<std::byte> piece) {
      for (std::byte& byte : piece) byte = byte_at(begin++);
    };
    buffer.UploadPieces(size, fill, 3);
    std::vector<std::byte> expected(size + 3);
    fill(0, std::span(expected).subspan(3));
    std::vector<std::byte> taken(size + 3);
    buffer.DownloadPieces(size + 3, [&](int64_t begin, std::span<std::byte> piece) {
      std::ranges::copy(piece, taken.begin() + begin);
    });
    EXPECT_TRUE(taken == expected && buffer.Read<std::byte>() == expected) << size;
    EXPECT_THROW(buffer.DownloadPieces(size + 3, [](int64_t, auto) { throw std::bad_cast(); }),
                 std::bad_cast);
  }
}

TEST_P(Road, ALargeUpdateLeavesItsGapsAlone) {
  constexpr int64_t kCount = 1'500'001;
  const auto x = RandomValues<double>(kCount);
  std::vector<double> y(2 * kCount, 1);
  std::vector<double> expected = y;
  for (int64_t i = 0; i < kCount; ++i) expected[2 * i] += x[i];
  client.Run(Blas{.routine = Routine::kAxpy, .type = Type::kF64, .n = kCount, .incy = 2}, {x, y});
  EXPECT_TRUE(y == expected);
}

TEST_P(Road, KeepsTheOrderOfOperationsOnABuffer) {
  constexpr int kJobs = 3000;
  const Plan axpy = client.CreatePlan(Blas{.routine = Routine::kAxpy, .n = 1});
  const std::vector<float> one = {1};
  const Buffer x = client.Upload(one);
  const Buffer y = client.Allocate(8 << 20);
  for (int i = 0; i < kJobs; ++i) axpy.Submit({x, y});
  EXPECT_EQ(y.Read<float>()[0], kJobs);
  client.Synchronize();
}

TEST_P(Road, DependenciesOrderHostMemory) {
  const auto once = Dft(in);
  const auto twice = Dft(Signal(once.begin(), once.end()));
  Signal ordinary(kLength);
  const auto shared = client.AllocateShared<Complex>(kLength);
  for (const std::span<Complex> middle : {std::span(ordinary), shared.span()}) {
    client.Run(kFft, {middle, out}, {.after = {client.Submit(kFft, {in, middle})}});
    EXPECT_LT(RelativeError(out, twice), kTolerance);
  }
}

TEST_P(Road, AFailedJobFailsItsDependants) {
  const Buffer small = client.Allocate(8);
  const Buffer buffer = client.Upload(in);
  const Future failed = client.Submit(kFft, {small, buffer});
  EXPECT_TRUE(Fails(Code::kAborted, "",
                    [&] { client.Run(kInPlace, {client.Upload(in)}, {.after = {failed}}); }));
  EXPECT_TRUE(Fails(Code::kOutOfRange, "input", [&] { failed.Get(); }));
}

TEST_P(Road, TheErrorOfADroppedFutureIsNotLost) {
  const Buffer small = client.Allocate(8);
  client.Submit(kInPlace, {small});
  EXPECT_TRUE(Fails(Code::kOutOfRange, "", [&] { client.Synchronize(); }));
  client.Synchronize();
  client.Submit(kInPlace, {small});
  EXPECT_THROW(small.Read<float>(), Error);
}

TEST_P(Road, RefusesBadJobsAndChangesNothing) {
  const Signal before = out;
  EXPECT_TRUE(Fails(Code::kOutOfRange, "output", [&] { client.Run(kFft, {in, {out, 1}}); }));
  EXPECT_TRUE(Fails(Code::kOutOfRange, "input", [&] { client.Run(kFft, {{in, INT64_MIN}, out}); }));
  EXPECT_TRUE(Fails(Code::kOutOfRange, "input", [&] {
    client.Run(kFft, {in, out}, {.batch = 2});
  }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "const", [&] { client.Run(kFft, {out, in}); }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "operands", [&] { client.Run(kFft, {out}); }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "batch", [&] {
    client.Run(kFft, {in, out}, {.batch = -1});
  }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "device", [&] {
    client.Run(kFft, {in, out}, {.device = 99});
  }));
  EXPECT_TRUE(
      Fails(Code::kInvalidArgument, "shape", [&] { client.CreatePlan(Fft{.shape = {-4}}); }));
  EXPECT_TRUE(Fails(Code::kResourceExhausted, "", [&] { client.Allocate(int64_t{1} << 43); }));
  EXPECT_TRUE(Fails(Code::kOutOfRange, "offset", [&] { client.Allocate(8).Upload(in); }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "another client", [&] {
    client.Run(kFft, {SharedClient().Upload(in), out});
  }));
  EXPECT_EQ(out, before);
  EXPECT_TRUE(Transforms(client));
}

TEST_P(Road, HonoursDeadlinesAndCancellation) {
  EXPECT_TRUE(Fails(Code::kDeadlineExceeded, "", [&] {
    client.Run(kFft, {in, out}, {.timeout = 1ns});
  }));

  // The last of a chain is cancelled long before its turn, unless this thread is held up.
  constexpr int64_t kBatch = 300'001;
  const Buffer buffer = client.Allocate(kBatch * kLength * sizeof(Complex));
  EXPECT_TRUE(Eventually([&] {
    for (int i = 0; i < 5; ++i) client.Submit(kInPlace, {buffer}, {.batch = kBatch});
    const Future last = client.Submit(kInPlace, {buffer}, {.batch = kBatch});
    last.Cancel();
    return Fails(Code::kCancelled, "", [&] { last.Get(); });
  }));
}

TEST_P(Road, AFutureCanBePolled) {
  const Future future = client.Submit(kFft, {in, out});
  ASSERT_TRUE(Eventually([&] { return future.Ready(); }));
  EXPECT_LT(RelativeError(out, Dft(in)), kTolerance);
}

TEST_P(Road, ServesManyThreads) {
  const Plan plan = client.CreatePlan(kFft);
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int thread = 0; thread < 6; ++thread) {
    threads.emplace_back([&, thread] {
      for (int i = 0; i < 50; ++i) {
        const Signal own = RandomValues<Complex>(kLength, thread * 100 + i);
        Signal result(kLength);
        plan.Run({i % 2 == 0 ? ArrayRef(own) : client.Upload(own), result});
        ASSERT_LT(RelativeError(result, Dft(own)), kTolerance);
      }
    });
  }
}

TEST(Client, FailsAtOnceWhereNoDaemonHasBeen) {
  const TemporaryFolder folder;
  const std::string address = "unix:" + (folder.path() / "none").string();
  for (const bool shared_memory : {true, false}) {
    const Client client(
        {.address = address, .shared_memory = shared_memory, .reconnect_timeout = 1h});
    EXPECT_TRUE(Fails(Code::kUnavailable, address, [&] { Transforms(client); }));
  }
}

}  // namespace
}  // namespace kiln::test
