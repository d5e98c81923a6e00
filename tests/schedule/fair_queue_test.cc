#include "server/schedule/fair_queue.h"

#include <gtest/gtest.h>

#include <array>

namespace kiln::schedule {
namespace {

using Queue = FairQueue<int>;

const std::array<char, 4> kNames{};

Share ShareOf(int tenant, int session = 0, double weight = 1) {
  return {&kNames.at(tenant), &kNames.at(session), weight};
}

std::array<int, 4> Tally(Queue& queue, int pops) {
  std::array<int, 4> taken{};
  for (int i = 0; i < pops; ++i) ++taken.at(queue.TryPop().value());
  return taken;
}

TEST(FairQueue, SharesTimeByWeightWhateverTheSizeOfItems) {
  Queue queue({});
  for (int i = 0; i < 1000; ++i) {
    queue.Push(ShareOf(0), 0, 1);
    queue.Push(ShareOf(1, 0, 3), 1, 1);
    queue.Push(ShareOf(2), 2, 10);
  }
  const auto taken = Tally(queue, 410);
  EXPECT_NEAR(taken[0], 100, 2);
  EXPECT_NEAR(taken[1], 300, 2);
  EXPECT_NEAR(taken[2], 10, 1);
}

TEST(FairQueue, MoreSessionsEarnNoMoreTime) {
  Queue queue({});
  for (int i = 0; i < 100; ++i) {
    queue.Push(ShareOf(0), 0, 1);
    for (const int session : {1, 2}) queue.Push(ShareOf(1, session), session, 1);
  }
  EXPECT_EQ(Tally(queue, 100), (std::array{50, 25, 25, 0}));
}

TEST(FairQueue, IdleTimeEarnsNoCredit) {
  Queue queue({});
  queue.Charge(ShareOf(1), 0);
  for (int i = 0; i < 200; ++i) queue.Push(ShareOf(0), 0, 1);
  Tally(queue, 100);
  for (int i = 0; i < 100; ++i) queue.Push(ShareOf(1), 1, 1);
  EXPECT_NEAR(Tally(queue, 40)[0], 20, 1);
}

}  // namespace
}  // namespace kiln::schedule
