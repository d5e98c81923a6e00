// Compiling and caching, through the daemon.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>

#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

// SCAL takes one kernel, whatever its size.
void ExpectDoubling(const Client& client, int64_t count = 100, std::optional<int> device = {}) {
  std::vector<float> values(count, 21);
  client.Run(Blas{.routine = Routine::kScal, .n = count}, {values},
             {.scalars = {2}, .device = device});
  EXPECT_EQ(values, std::vector<float>(count, 42));
}

// A GPU's self-checks compile at the start.
int64_t CompilesOfDoubling(const Daemon& daemon) {
  const Client client = daemon.Connect();
  const int64_t before = client.Status().kernels_compiled;
  ExpectDoubling(client);
  return client.Status().kernels_compiled - before;
}

std::vector<pid_t> ChildrenOf(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    std::ifstream stat(entry.path() / "stat");
    pid_t pid = 0;
    pid_t its_parent = 0;
    std::string name;
    std::string state;
    if (stat >> pid >> name >> state >> its_parent && its_parent == parent) children.push_back(pid);
  }
  return children;
}

class KernelCache : public ::testing::Test {
 protected:
  DaemonOptions With(std::vector<std::string> flags = {}) const {
    flags.push_back("--cache-dir=" + folder_.path().string());
    return {.flags = flags};
  }
  const TemporaryFolder folder_;
};

TEST_F(KernelCache, CompilesOnceForFiveThreadsAndNotAfterARestart) {
  Daemon daemon(With());
  const int64_t before = daemon.Connect().Status().kernels_compiled;
  {
    std::vector<std::jthread> threads(5);
    for (auto& thread : threads) thread = std::jthread([&] { ExpectDoubling(daemon.Connect()); });
  }
  EXPECT_EQ(daemon.Connect().Status().kernels_compiled - before, 1);
  daemon.Stop(SIGKILL);
  daemon.Start();
  ExpectDoubling(daemon.Connect());
  EXPECT_EQ(daemon.Connect().Status().kernels_compiled, 0);
}

TEST_F(KernelCache, TwoDaemonsShareAFolder) {
  const Daemon first(With());
  const Daemon second(With());
  EXPECT_EQ(CompilesOfDoubling(first), 1);
  EXPECT_EQ(CompilesOfDoubling(second), 0);
}

TEST_F(KernelCache, RecompilesAfterDamage) {
  EXPECT_EQ(CompilesOfDoubling(Daemon(With())), 1);
  const fs::path file = folder_.path() / "kernels.sqlite";
  std::fstream damaged(file, std::ios::in | std::ios::out | std::ios::binary);
  // One byte in each page after the first.
  for (int64_t at = 4096 + 4000; at < static_cast<int64_t>(fs::file_size(file)); at += 4096) {
    const auto byte = static_cast<char>(damaged.seekg(at).get());
    damaged.seekp(at).put(static_cast<char>(~byte));
  }
  damaged.close();
  EXPECT_EQ(CompilesOfDoubling(Daemon(With())), 1);
}

TEST_F(KernelCache, RecompilesForAnotherDriver) {
  DaemonOptions options = With({"--device=cpu"});
  EXPECT_EQ(CompilesOfDoubling(Daemon(options)), 1);
  options.environment["POCL_DEVICES"] = "basic";
  EXPECT_EQ(CompilesOfDoubling(Daemon(options)), 1);
}

TEST_F(KernelCache, WorksWhereNothingCanBeWritten) {
  const Daemon daemon({.flags = {"--cache-dir=/dev/null/cache"}});
  EXPECT_EQ(CompilesOfDoubling(daemon), 1);
  EXPECT_EQ(CompilesOfDoubling(daemon), 0);
}

TEST_F(KernelCache, GivesTwinDevicesTheirOwnPrograms) {
  DaemonOptions options = With({"--device=cpu"});
  options.environment["POCL_DEVICES"] = "pthread pthread";
  const Daemon daemon(options);
  const Client client = daemon.Connect();
  ASSERT_EQ(client.Devices().size(), 2);
  for (const int device : {0, 1, 0, 1}) ExpectDoubling(client, 100, device);
  EXPECT_EQ(client.Status().kernels_compiled, 1);
  EXPECT_EQ(client.Status().disk_cache_hits, 1);

  const Buffer first = client.Allocate(400, 0);
  const Buffer second = client.Allocate(400, 1);
  EXPECT_THAT(
      [&] {
        client.Run(Blas{.routine = Routine::kCopy, .n = 100}, {first, second});
      },
      ::testing::ThrowsMessage<Error>(HasSubstr("its buffer is on device 1")));
}

TEST_F(KernelCache, AHundredPlansStayUnderTheLimit) {
  constexpr int64_t kLimit = 4 << 20;
  const Daemon daemon(With({"--memory-cache-bytes=" + std::to_string(kLimit)}));
  const Client client = daemon.Connect();
  for (int64_t count = 100; count < 200; ++count) ExpectDoubling(client, count);
  EXPECT_GT(client.Status().memory_cache_bytes, kLimit / 2);
  EXPECT_LE(client.Status().memory_cache_bytes, kLimit);
}

TEST_F(KernelCache, ACompilerCrashFailsOnlyItsPlan) {
  const Daemon daemon(With({"--device=cpu"}));
  const Client client = daemon.Connect();
  ExpectDoubling(client);
  // The one helper is idle. Stopped, it takes the next request and never answers.
  const std::vector<pid_t> helpers = ChildrenOf(daemon.pid());
  ASSERT_EQ(helpers.size(), 1);
  kill(helpers[0], SIGSTOP);
  std::vector<double> values(10, 1);
  const Blas other{.routine = Routine::kScal, .type = Type::kF64, .n = 10};
  const Buffer buffer = client.Upload(values);
  const Future doomed = client.Submit(other, {buffer}, {.scalars = {3}});
  EXPECT_FALSE(doomed.WaitFor(std::chrono::seconds(2)));
  ExpectDoubling(client);
  kill(helpers[0], SIGKILL);
  EXPECT_THAT([&] { doomed.Get(); },
              ::testing::ThrowsMessage<Error>(HasSubstr("compiler crashed")));
  client.Run(other, {buffer}, {.scalars = {3}});
  EXPECT_EQ(buffer.Read<double>(), std::vector<double>(10, 3));
}

}  // namespace
}  // namespace kiln::test
