// Starting, configuring and stopping the daemon, and the deaths of either side.
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/service/common.h"

namespace kiln::test {
namespace {

// The child's exit code, which is 0 if `work` returns true.
int InChild(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(work() ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

TEST(Listening, TheSocketIsForOwnerAndGroup) {
  struct stat file {};
  ASSERT_EQ(stat(SharedDaemon().address().substr(5).c_str(), &file), 0);
  EXPECT_EQ(file.st_mode & 0777, 0660);
}

TEST(Listening, RefusesAnAddressThatIsHeld) {
  EXPECT_THAT(RefusalOf({.flags = {"--listen=" + SharedDaemon().address()}}), HasSubstr("in use"));
  EXPECT_THAT(RefusalOf({.flags = {"--listen=" + SharedDaemon().tcp_address()}}),
              HasSubstr("in use"));
  EXPECT_TRUE(Transforms(SharedDaemon().Connect()));
}

TEST(Listening, LeavesAnOrdinaryFileAlone) {
  const TemporaryFolder folder;
  const std::string path = folder.Write("notes", "precious");
  EXPECT_THAT(RefusalOf({.flags = {"--listen=unix:" + path}}), HasSubstr("not a socket"));
  EXPECT_EQ(std::filesystem::file_size(path), 8);
}

TEST(Settings, ComeFromAFileAndTheEnvironment) {
  const TemporaryFolder folder;
  const std::string config =
      folder.Write("kilnd.toml",
                   "\xef\xbb\xbf"
                   "device-bytes = \"64 MiB\"\r\n# a comment\rlog-format = \"json\"  # why\r\n"
                   "local-bytes = 8192\r\ninsecure = false\nrate-limit = 1e6\n"
                   "admin = [\n  'uid:1',  # one\n  'uid:2',\n]\n");
  const Daemon daemon({.flags = {"--local-bytes=16KiB"},
                       .environment = {{"KILND_CONFIG", config}, {"KILND_FAMILY", "gpu"}}});
  const DeviceInfo device = daemon.Connect().Devices().at(0);
  EXPECT_EQ(device.global_bytes, 64 << 20);
  EXPECT_EQ(device.local_bytes, 16 << 10);
  EXPECT_EQ(device.family, "gpu");
  ASSERT_TRUE(Eventually([&] { return daemon.Log().find("ready") != std::string::npos; }));
  std::istringstream log(daemon.Log());
  for (std::string line; std::getline(log, line);)
    EXPECT_TRUE(nlohmann::json::parse(line).contains("message"));
}

TEST(Settings, MistakesAreNamed) {
  const TemporaryFolder folder;
  EXPECT_THAT(RefusalOf({.flags = {"--config=" + folder.Write("typo", "token-fil = \"x\"\n")}}),
              HasSubstr("token-fil"));
  EXPECT_THAT(RefusalOf({.flags = {"--config=" + folder.Write("bare", "\nfamily = gpu\n")}}),
              HasSubstr("line 2"));
  EXPECT_THAT(RefusalOf({.flags = {"--token-file=" + folder.Write("wide", {"a\0", 2})}}),
              HasSubstr("UTF-8"));
  EXPECT_THAT(RefusalOf({.flags = {"--weight=uid:1=-2"}}), HasSubstr("--weight"));
  EXPECT_THAT(RefusalOf({.flags = {"--listen=nonsense"}}), HasSubstr("HOST:PORT"));
  EXPECT_THAT(RefusalOf({.environment = {{"KILND_MAX_SESSIONS", "-3"}}}),
              HasSubstr("max-sessions"));
  EXPECT_THAT(RefusalOf({.flags = {"--preload=" + folder.Write("plans", "\nc64 sixteen\n")}}),
              HasSubstr("line 2"));
}

TEST(Preload, BakesPlansBeforeReady) {
  const TemporaryFolder folder;
  const std::string plans =
      folder.Write("plans",
                   "# hot plans\rc64 16 x1\r\n"
                   R"({"problem": {"fft": {"shape": [16], "inPlace": true}}})");
  const Daemon daemon({.flags = {"--preload=" + plans}});
  const Client client = daemon.Connect();
  const DaemonStatus before = client.Status();
  EXPECT_GT(before.kernels_compiled + before.disk_cache_hits, 0);
  client.CreatePlan(kFft);
  client.CreatePlan(kInPlace);
  const DaemonStatus after = client.Status();
  EXPECT_EQ(after.kernels_compiled + after.disk_cache_hits,
            before.kernels_compiled + before.disk_cache_hits);
}

TEST(Sigterm, FinishesAcceptedWork) {
  Daemon daemon;
  const Client client = daemon.Connect();
  constexpr int64_t kBatch = 300'001;
  const auto in = client.AllocateShared<Complex>(kBatch * kLength);
  const auto out = client.AllocateShared<Complex>(kBatch * kLength);
  std::ranges::fill(in, 1);
  const Buffer barrier = client.Allocate(8);
  const Future job = client.Submit(kFft, {in, out}, {.batch = kBatch});
  barrier.Read<char>();
  EXPECT_EQ(daemon.Stop(SIGTERM), 0) << daemon.Log();
  job.Get();
  EXPECT_EQ(out[(kBatch - 1) * kLength], Complex(kLength));
  EXPECT_FALSE(std::filesystem::exists(daemon.address().substr(5)));
}

TEST(Restart, PlansAndSharedArraysSurviveButBuffersDoNot) {
  Daemon daemon({.tcp = true});
  for (const std::string& address : {daemon.address(), daemon.tcp_address()}) {
    const Client client({.address = address, .reconnect_timeout = 60s});
    const Plan plan = client.CreatePlan(kInPlace);
    const Signal in = RandomValues<Complex>(kLength);
    const auto shared = client.AllocateShared<Complex>(kLength);
    plan.Run({shared});
    const Buffer buffer = client.Upload(in);

    daemon.Stop(SIGKILL);
    const std::jthread restart([&] { daemon.Start(); });
    std::ranges::copy(in, shared.begin());
    plan.Run({shared});
    EXPECT_LT(RelativeError(shared, Dft(in)), kTolerance);
    EXPECT_TRUE(Fails(Code::kFailedPrecondition, "gone", [&] { plan.Run({buffer}); }));
    EXPECT_TRUE(Fails(Code::kFailedPrecondition, "gone", [&] { buffer.Read<float>(); }));
    plan.Submit({buffer});
    EXPECT_EQ(client.Upload(in).Read<Complex>(), in);
    EXPECT_TRUE(Fails(Code::kFailedPrecondition, "gone", [&] { client.Synchronize(); }));
  }
}

TEST(Restart, AClientGivesUpInTheEndWithItsOperandsUnchanged) {
  Daemon daemon;
  const Client client({.address = daemon.address(), .reconnect_timeout = 50ms});
  Signal values = RandomValues<Complex>(kLength);
  client.Run(kInPlace, {values});
  const Signal before = values;
  daemon.Stop(SIGKILL);
  EXPECT_TRUE(Fails(Code::kUnavailable, "", [&] { client.Run(kInPlace, {values}); }));
  EXPECT_EQ(values, before);
}

TEST(Replicas, ShareInlineJobsAndCoverForEachOther) {
  Daemon first({.tcp = true});
  const Daemon second({.tcp = true});
  const Client client({.address = "ipv4:" + first.tcp_address() + "," + second.tcp_address()});
  const auto jobs = [](const Daemon& daemon) {
    return daemon.Connect().Status().total.jobs_completed;
  };
  EXPECT_TRUE(
      Eventually([&] { return Transforms(client) && jobs(first) >= 5 && jobs(second) >= 5; }));

  const Signal in = RandomValues<Complex>(kLength);
  Signal described = in;
  client.Run(kInPlace, {described});
  std::vector<Signal> values(20, in);
  std::vector<Future> futures;
  futures.reserve(values.size());
  kill(first.pid(), SIGSTOP);
  for (Signal& signal : values) futures.push_back(client.Submit(kInPlace, {signal}));
  first.Stop(SIGKILL);
  for (const Future& future : futures) future.Get();
  for (const Signal& signal : values) EXPECT_LT(RelativeError(signal, Dft(in)), kTolerance);
}

TEST(Replicas, ALargeJobRunsThoughItsSessionIsLostOrTheDeviceIsSmall) {
  Daemon first({.tcp = true});
  const Daemon second({.flags = {"--device-bytes=32MiB"}, .tcp = true});
  const Client client({.address = "ipv4:" + first.tcp_address() + "," + second.tcp_address(),
                       .reconnect_timeout = 60s});
  constexpr int64_t kBatch = 300'001;
  const Signal in = RandomValues<Complex>(kBatch * kLength);
  const auto expected = Dft(in);
  const Progress kill_first = [&](int64_t /*done*/, int64_t /*total*/) {
    if (first.pid() != 0) first.Stop(SIGKILL);
  };
  for (int round = 0; round < 2; ++round) {
    Signal out(in.size());
    client.Run(kFft, {in, out}, {.batch = kBatch, .progress = kill_first});
    EXPECT_LT(RelativeError(out, expected), kTolerance);
  }
}

TEST(DeadClient, LosesItsSessionInMidJob) {
  const Daemon daemon;
  const int code = InChild([&] {
    const Client client = daemon.Connect();
    constexpr int64_t kBatch = 300'001;
    const auto shared = client.AllocateShared<Complex>(kBatch * kLength);
    const Buffer buffer = client.Allocate(kBatch * kLength * sizeof(Complex));
    client.Run(kFft, {shared, buffer}, {.batch = kBatch});
    const Future job = client.Submit(kFft, {buffer, shared}, {.batch = kBatch});
    return raise(SIGKILL) == 0;
  });
  EXPECT_EQ(code, 128 + SIGKILL);
  const Client client = daemon.Connect();
  EXPECT_TRUE(Eventually([&] {
    const Usage usage = client.Status().total;
    return usage.sessions == 1 && usage.buffer_bytes == 0 && usage.pinned_bytes == 0;
  }));
  EXPECT_TRUE(Transforms(client));
}

TEST(Fork, BothSidesKeepComputing) {
  const Client client = SharedDaemon().Connect();
  const Plan plan = client.CreatePlan(kFft);
  const Signal in = RandomValues<Complex>(kLength);
  Buffer buffer = client.Upload(in);
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) ASSERT_TRUE(Transforms(client));
  });
  for (int i = 0; i < 10; ++i) {
    EXPECT_EQ(0, InChild([&] {
                Signal out(kLength);
                plan.Run({in, out});
                const bool gone =
                    Fails(Code::kFailedPrecondition, "forked", [&] { buffer.Read<float>(); });
                buffer = {};
                return gone && RelativeError(out, Dft(in)) < kTolerance && Transforms(client);
              }));
  }
  EXPECT_EQ(buffer.Read<Complex>(), in);
}

TEST(Fork, ARemoteClientFailsInTheChildAndDoesNotHang) {
  const Client client({.address = SharedDaemon().tcp_address()});
  ASSERT_TRUE(Transforms(client));
  EXPECT_EQ(0, InChild([&] {
              return Fails(Code::kFailedPrecondition, "forked", [&] { Transforms(client); });
            }));
  EXPECT_TRUE(Transforms(client));
}

}  // namespace
}  // namespace kiln::test
