// OpenCL calls that fail, and a full disk.
#include <csignal>
#include <future>

#include "tests/reliability/support.h"

namespace kiln::test {
namespace {

using testing::HasSubstr;

class FaultTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(jobs_.Transform(32, 1)); }

  // The job fails while the fault lasts, and then succeeds.
  Error During(const std::string& fault, int64_t length) {
    faults_.Begin(fault);
    Error error = ErrorOf([&] { jobs_.Transform(length, 1); });
    if (length != 32) {
      EXPECT_TRUE(jobs_.Transform(32, 1)) << "a baked plan is not affected";
    }
    faults_.End(fault);
    EXPECT_TRUE(jobs_.Transform(length, 1));
    return error;
  }

  // A job meets the fault. The daemon ends, and is started again as a supervisor would.
  void ExpectRecoveryFrom(const std::string& fault) {
    const Buffer buffer = client_.Allocate(64);
    faults_.Begin(fault);
    auto job = std::async(std::launch::async, [&] { return jobs_.Transform(32, 1); });
    EXPECT_EQ(daemon_->Stop(0), 1);
    EXPECT_THAT(daemon_->Log(), HasSubstr("device lost"));
    faults_.End(fault);
    daemon_->Start();
    EXPECT_TRUE(job.get());
    EXPECT_EQ(ErrorOf([&] { buffer.Read<float>(); }).code(), Code::kFailedPrecondition);
    EXPECT_TRUE(jobs_.Run(MixedJobs::kDeviceBuffers));
  }

  void Restart(const std::vector<std::string>& flags = {}) {
    daemon_.emplace(faults_.Options(flags));
    client_ = Client({.address = daemon_->address(), .reconnect_timeout = 120s});
    jobs_ = MixedJobs(client_, Seed());
  }

  Faults faults_;
  std::optional<Daemon> daemon_{faults_.Options()};
  Client client_{{.address = daemon_->address(), .reconnect_timeout = 120s}};
  MixedJobs jobs_{client_, Seed()};
};

TEST_F(FaultTest, AFailedAllocationIsReportedAndNothingStaysCharged) {
  const std::vector<float> kept = RandomValues<float>(100);
  const Buffer buffer = client_.Upload(kept);
  const int64_t charged = client_.Status().total.buffer_bytes;
  faults_.Begin("allocation");
  EXPECT_EQ(ErrorOf([&] { client_.Allocate(64 << 20).Read<float>(); }).code(),
            Code::kResourceExhausted);
  EXPECT_EQ(ErrorOf([&] { jobs_.Transform(32, 8192); }).code(), Code::kResourceExhausted);
  faults_.End("allocation");
  EXPECT_EQ(client_.Status().total.buffer_bytes, charged);
  EXPECT_EQ(buffer.Read<float>(), kept);
  EXPECT_TRUE(jobs_.Transform(32, 8192));
}

TEST_F(FaultTest, AFailedBuildCrashOrLaunchFailsOnlyItsJob) {
  EXPECT_THAT(During("build", 4).what(), HasSubstr("did not compile"));
  EXPECT_THAT(During("compiler-crash", 6).what(), HasSubstr("crashed"));
  EXPECT_THAT(During("launch", 32).what(), HasSubstr("launching"));
  EXPECT_EQ(client_.Status().total.jobs_failed, 3);
}

TEST_F(FaultTest, AFailedLaunchFailsItsDependants) {
  const std::vector<float> input = RandomValues<float>(64);
  const Buffer from = client_.Upload(input);
  const Buffer to = client_.Allocate(from.size_bytes());
  const Fft fft{.shape = {32}};
  faults_.Begin("launch");
  const Future job = client_.Submit(fft, {from, to});
  EXPECT_EQ(ErrorOf([&] {
              client_.Run(fft, {to, from}, {.after = {job}});
            }).code(),
            Code::kAborted);
  EXPECT_EQ(ErrorOf([&] { job.Get(); }).code(), Code::kInternal);
  EXPECT_EQ(from.Read<float>(), input);

  client_.Submit(fft, {from, to});
  EXPECT_EQ(ErrorOf([&] { to.Read<float>(); }).code(), Code::kInternal) << "its future was dropped";
}

TEST_F(FaultTest, ALostDeviceEndsTheDaemonAndTheJobIsRepeated) { ExpectRecoveryFrom("lost"); }

TEST_F(FaultTest, AHungDeviceCountsAsLost) {
  Restart({"--hang-seconds=3"});
  ExpectRecoveryFrom("hang");
}

TEST_F(FaultTest, AJobThatLosesDevicesIsRepeatedOnlyOnce) {
  DaemonOptions options = faults_.Options({"--hang-seconds=2"});
  options.tcp = true;
  for (const char* fault : {"lost", "hang"}) {
    const std::array replicas = {Daemon(options), Daemon(options), Daemon(options)};
    MixedJobs jobs(Client({.address = AddressOf(replicas), .reconnect_timeout = 120s}), Seed());
    faults_.Begin(fault);
    EXPECT_EQ(ErrorOf([&] { jobs.Transform(32, 1); }).code(), Code::kUnavailable);
    const auto is_lost = [](const Daemon& replica) {
      return replica.Log().find("device lost") != std::string::npos;
    };
    EXPECT_TRUE(Eventually([&] { return std::ranges::count_if(replicas, is_lost) == 2; })) << fault;
    faults_.End(fault);
    EXPECT_TRUE(jobs.Transform(32, 1));
  }
}

TEST_F(FaultTest, AFullDiskCostsOnlyTheCache) {
  faults_.Begin("disk-full");
  EXPECT_TRUE(jobs_.Transform(4, 1));
  EXPECT_THAT(daemon_->Log(), HasSubstr("full"));
  Restart();
  EXPECT_TRUE(jobs_.Transform(32, 1));
  EXPECT_EQ(client_.Status().kernels_compiled, 0) << "what was stored still serves";
  faults_.End("disk-full");
  EXPECT_TRUE(jobs_.Transform(4, 1));
  Restart();
  EXPECT_TRUE(jobs_.Transform(4, 1));
  EXPECT_EQ(client_.Status().kernels_compiled, 0) << "it stores again once there is room";
}

}  // namespace
}  // namespace kiln::test
