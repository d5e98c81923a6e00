// Unmodified BLAS programs on libkiln_blas.so.
#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>

#include "tests/support/daemon.h"
#include "tests/support/shell.h"

namespace kiln::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string Program(const std::string& name) { return Quoted(ProgramPath(name)); }
std::string Preload() { return "LD_PRELOAD=" + Program("../lib/libkiln_blas.so") + " "; }

Outcome RunWith(const Daemon& daemon, const std::string& command) {
  const TemporaryFolder folder;
  return Shell("cd " + Quoted(folder.path()) +
               " && export KILN_ADDRESS=" + Quoted(daemon.address()) + " && " + command);
}

int64_t Jobs(const Daemon& daemon) { return daemon.Connect().Status().total.jobs_completed; }

// It holds the testers and the reference BLAS.
std::string NetlibFolder() {
  const char* setting = std::getenv("KILN_NETLIB_FOLDER");
  return Quoted(setting != nullptr ? setting : NETLIB_FOLDER) + "/";
}

// A precision's letter, a level, and whether the interface is CBLAS.
class Netlib : public testing::TestWithParam<std::tuple<char, int, bool>> {};

TEST_P(Netlib, TesterPassesWithNoOtherBlas) {
  const auto [letter, number, cblas] = GetParam();
  const std::string folder = NetlibFolder();
  const std::string type(1, letter);
  const std::string level = std::to_string(number);
  std::string command = folder + (cblas ? "x" + type + "cblat" + level : "xblat" + level + type);
  if (number > 1) {
    command += " < " + folder + (cblas ? type + "in" + level : type + "blat" + level + ".in");
  }
  if (number > 1 && !cblas) command += " && cat *.out";

  const int64_t before = Jobs(SharedDaemon());
  const Outcome outcome =
      RunWith(SharedDaemon(), "KILN_OFFLOAD=all KILN_NEXT_BLAS=none " + Preload() + command);
  EXPECT_EQ(outcome.code, 0) << outcome.text;
  EXPECT_THAT(outcome.text, HasSubstr(number == 1 ? "- PASS -" : "END OF TESTS"));
  EXPECT_THAT(outcome.text, Not(ContainsRegex("FAIL|FATAL|SUSPECT|\\*\\*\\*\\*|libkiln_blas")));
  EXPECT_GT(Jobs(SharedDaemon()) - before, number == 1 ? 50 : 1000);
}

INSTANTIATE_TEST_SUITE_P(DropIn, Netlib,
                         testing::Combine(testing::Values('s', 'd', 'c', 'z'), testing::Range(1, 4),
                                          testing::Bool()),
                         [](const auto& test) {
                           return std::string(std::get<2>(test.param) ? "cblas_" : "fortran_") +
                                  std::get<0>(test.param) + std::to_string(std::get<1>(test.param));
                         });

std::string Probe(const std::string& settings, const std::string& steps) {
  return settings + " " + Preload() + Program("blas_probe") + " " + steps;
}

TEST(DropIn, LeavesCallsThatCannotGainToTheNextBlas) {
  const Daemon daemon({.flags = {"--family=cpu"}});
  EXPECT_EQ(RunWith(daemon, Probe("", "small large large large")).text, "done\n");
  EXPECT_EQ(RunWith(daemon, Probe("KILN_OFFLOAD=none", "large")).text, "done\n");
  EXPECT_EQ(RunWith(daemon, Program("blas_probe_linked") + " small").text, "done\n");
  EXPECT_EQ(Jobs(daemon), 0);
}

// A good BLAS would be left with these calls.
TEST(DropIn, LearnsThatTheNextBlasIsSlow) {
  const Daemon daemon({.flags = {"--family=gpu"}});
  std::string steps;
  for (int call = 0; call < 12; ++call) steps += " medium";
  const std::string command = Probe("KILN_NEXT_BLAS=" + NetlibFolder() + "libblas.so.3", steps);
  // The first run may end before its kernels are compiled.
  for (int run = 0; run < 10 && Jobs(daemon) == 0; ++run) {
    ASSERT_EQ(RunWith(daemon, command).text, "done\n");
  }
  EXPECT_GT(Jobs(daemon), 0);
}

TEST(DropIn, StreamsLargeOperands) {
  const int64_t before = Jobs(SharedDaemon());
  EXPECT_EQ(RunWith(SharedDaemon(), Probe("KILN_OFFLOAD=all", "stream")).text, "done\n");
  EXPECT_EQ(Jobs(SharedDaemon()) - before, 2);
}

TEST(DropIn, ServesALinkedProgramAlone) {
  const int64_t before = Jobs(SharedDaemon());
  EXPECT_EQ(RunWith(SharedDaemon(),
                    "KILN_NEXT_BLAS=none " + Program("blas_probe_linked") + " small large misuse")
                .text,
            "own handler: DGEMV  6\ndone\n");
  EXPECT_EQ(Jobs(SharedDaemon()) - before, 2);
}

TEST(DropIn, TouchesOnlyWhatTheRoutineOwns) {
  EXPECT_EQ(RunWith(SharedDaemon(), Probe("KILN_OFFLOAD=all", "neighbours")).text, "done\n");
}

TEST(DropIn, WorksAcrossThreadsAndFork) {
  const int64_t before = Jobs(SharedDaemon());
  EXPECT_EQ(RunWith(SharedDaemon(), Probe("KILN_OFFLOAD=all", "threads fork threads")).text,
            "done\n");
  EXPECT_EQ(Jobs(SharedDaemon()) - before, 28);
}

TEST(DropIn, SaysOnceThatTheDaemonIsLostAndGoesOn) {
  Daemon daemon;
  const std::string steps = "large kill=" + std::to_string(daemon.pid()) + " large small large";
  EXPECT_THAT(RunWith(daemon, Probe("KILN_OFFLOAD=all", steps)).text,
              testing::MatchesRegex("libkiln_blas: the daemon is out of reach[^\n]*\ndone\n"));
}

TEST(DropIn, StopsWithNeitherADaemonNorAnotherBlas) {
  Daemon daemon;
  daemon.Stop(SIGTERM);
  const Outcome outcome = RunWith(daemon, Probe("ulimit -c 0; KILN_NEXT_BLAS=none", "small"));
  EXPECT_EQ(outcome.code, 128 + SIGABRT);
  EXPECT_THAT(outcome.text, HasSubstr("cblas_dgemm failed, and there is no other BLAS"));
}

TEST(DropIn, RefusesAnUnknownMode) {
  EXPECT_THAT(RunWith(SharedDaemon(), Probe("ulimit -c 0; KILN_OFFLOAD=most", "small")).text,
              HasSubstr("KILN_OFFLOAD must be auto, all or none, not 'most'"));
}

}  // namespace
}  // namespace kiln::test
