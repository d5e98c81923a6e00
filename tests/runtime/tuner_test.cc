// Tuning, through the daemon.
#include <gtest/gtest.h>

#include <csignal>
#include <map>

#include "tests/support/daemon.h"

namespace kiln::test {
namespace {

const Fft kTunedTransform{.shape = {4}};

std::map<std::string, std::string> VariantsTaken(const Client& client) {
  std::map<std::string, std::string> taken;
  for (const auto& choice : client.Describe(kTunedTransform).choices) {
    taken[choice.key] = choice.variants.at(choice.taken);
  }
  return taken;
}

TEST(Tuner, WinnersAreTakenAndOutlastARestart) {
  const TemporaryFolder folder;
  Daemon daemon({.flags = {"--cache-dir=" + folder.path().string()}});
  const auto defaults = VariantsTaken(daemon.Connect());
  std::map<std::string, std::string> winners;
  daemon.Connect().Tune(kTunedTransform, {}, [&](const TuningStep& step) {
    EXPECT_EQ(step.fault, "") << step.variant;
    if (step.winner) winners[step.choice] = step.variant;
    return true;
  });
  ASSERT_FALSE(winners.empty());
  daemon.Stop(SIGKILL);
  daemon.Start();
  const Client client = daemon.Connect();
  for (const auto& [choice, variant] : VariantsTaken(client)) EXPECT_EQ(variant, winners[choice]);
  client.ClearCache(true);
  EXPECT_EQ(VariantsTaken(client), defaults);
}

}  // namespace
}  // namespace kiln::test
