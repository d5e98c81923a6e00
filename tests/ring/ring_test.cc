// The ring and its poller, without gRPC, so that ThreadSanitizer can watch them.
#include "proto/local/ring.h"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <future>
#include <random>
#include <set>

#include "proto/local/poller.h"
#include "tests/support/data.h"

namespace kiln::local {
namespace {

using namespace std::chrono_literals;

// Answers each request with its hash.
struct Echo final : Poller::Listener {
  explicit Echo(Poller& poller) : poller(poller) {
    EXPECT_TRUE(poller.Add(server, doorbell.get(), *this));
  }
  ~Echo() override { poller.Remove(server); }

  void OnRequest(std::string_view request) override {
    if (answering) server.Complete({.id = std::hash<std::string_view>()(request)});
  }
  void OnBroken() override { broken.set_value(); }

  void Write(std::string_view request) {
    while (!(request = client.Write(request)).empty()) std::this_thread::yield();
  }
  uint64_t Read() {
    EXPECT_TRUE(client.Await(20s) || client.Await(20s));
    return client.Read().value().id;
  }

  Poller& poller;
  std::unique_ptr<RingMemory> memory = std::make_unique<RingMemory>();
  Descriptor doorbell{eventfd(0, 0)};
  RingServer server{*memory};
  RingClient client{*memory, doorbell.get()};
  std::atomic<bool> answering = true;
  std::promise<void> broken;
};

TEST(Ring, CarriesRequestsOfAnySizeForManyClientsThatComeAndSleep) {
  Poller poller;
  std::vector<std::future<void>> clients;
  clients.reserve(4);
  for (int index = 0; index < 4; ++index) {
    clients.push_back(std::async(std::launch::async, [&, index] {
      std::mt19937_64 random(test::Seed() + index);
      Echo echo(poller);
      for (int round = 0; round < test::Cases(100); ++round) {
        std::vector<std::string> requests(1 + random() % 20);
        for (std::string& request : requests) {
          request.assign(1 + random() % (random() % 30 == 0 ? 100'000 : 600),
                         static_cast<char>(random()));
          echo.Write(request);
        }
        for (const std::string& request : requests)
          ASSERT_EQ(echo.Read(), std::hash<std::string>()(request));
        std::this_thread::sleep_for(random() % 4 * 200us);
      }
    }));
  }
}

TEST(Ring, TakesCompletionsFromManyThreads) {
  const auto memory = std::make_unique<RingMemory>();
  RingServer server(*memory);
  RingClient client(*memory, -1);
  std::vector<std::jthread> lanes;
  lanes.reserve(4);
  for (uint64_t lane = 0; lane < 4; ++lane) {
    lanes.emplace_back([&, lane] {
      for (uint64_t id = lane; id < kRingSlots; id += 4)
        server.Complete({.id = id, .message = std::to_string(id)});
    });
  }
  std::set<uint64_t> ids;
  while (ids.size() < kRingSlots) {
    client.Await(1s);
    if (const auto completion = client.Read()) {
      EXPECT_EQ(completion->message, std::to_string(completion->id));
      EXPECT_TRUE(ids.insert(completion->id).second);
    }
  }
}

TEST(Ring, CutsOffAClientWithTooMuchInFlightAndServesTheOthers) {
  Poller poller;
  Echo greedy(poller);
  Echo other(poller);
  greedy.answering = false;
  for (uint32_t i = 0; i <= kRingSlots; ++i) greedy.Write("x");
  EXPECT_EQ(greedy.broken.get_future().wait_for(20s), std::future_status::ready);
  other.Write("y");
  EXPECT_EQ(other.Read(), std::hash<std::string>()("y"));
}

TEST(Ring, TakesNoFileForADoorbell) {
  Poller poller;
  Echo echo(poller);
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  EXPECT_FALSE(poller.Add(echo.server, reading.get(), echo));
}

TEST(Ring, RefusesASlotThatClaimsMoreThanItHolds) {
  const auto memory = std::make_unique<RingMemory>();
  RingServer server(*memory);
  memory->requests[0].size = sizeof(RingMemory::RequestSlot::bytes) + 1;
  memory->requests[0].sequence = 1;
  bool busy = false;
  EXPECT_FALSE(server.Take(busy));
  EXPECT_TRUE(server.broken());
}

TEST(Ring, KeepsItsCopyOfARequestThatIsRewritten) {
  const auto memory = std::make_unique<RingMemory>();
  RingServer server(*memory);
  RingClient client(*memory, -1);
  const uint32_t end = client.PositionAfter(5);
  client.Write("first");
  EXPECT_FALSE(client.WasTaken(end));
  bool busy = false;
  const auto request = server.Take(busy);
  memory->requests[0].bytes.fill('?');
  EXPECT_EQ(request, "first");
  EXPECT_TRUE(client.WasTaken(end));
}

}  // namespace
}  // namespace kiln::local
