// Daemons and clients that are killed. The environment sets the length of the long forms.
#include <spawn.h>
#include <sqlite3.h>
#include <sys/wait.h>

#include <csignal>

#include "tests/reliability/support.h"

namespace kiln::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// SQLite's verdict on a copy of each store, so that the daemon still meets the journal itself.
std::vector<std::string> IntegrityOf(const std::filesystem::path& cache) {
  const TemporaryFolder copy;
  std::filesystem::copy(cache, copy.path());
  std::vector<std::string> verdicts;
  for (const auto& file : std::filesystem::directory_iterator(cache)) {
    if (file.path().extension() != ".sqlite") continue;
    sqlite3* database = nullptr;
    sqlite3_open((copy.path() / file.path().filename()).c_str(), &database);
    const auto keep = [](void* list, int, char** row, char**) {
      static_cast<std::vector<std::string>*>(list)->emplace_back(row[0]);
      return 0;
    };
    if (sqlite3_exec(database, "PRAGMA integrity_check", keep, &verdicts, nullptr) != SQLITE_OK) {
      verdicts.emplace_back(sqlite3_errmsg(database));
    }
    sqlite3_close(database);
  }
  return verdicts;
}

TEST(KillTest, TheCacheOpensAndClientsRecover) {
  const Faults faults;
  DaemonOptions options = faults.Options();
  options.tcp = true;
  Daemon daemon(options);
  Traffic traffic(EveryTransport(daemon), MixedJobs::kKinds);
  std::mt19937_64 random(Seed());
  const int64_t kills = Setting("KILN_KILLS", 4);
  for (int64_t kill = 0; kill < kills; ++kill) {
    ASSERT_TRUE(traffic.GoesOn()) << daemon.Log();
    if (kill % 2 == 0) {
      std::this_thread::sleep_for(random() % 50 * 1ms);
      ASSERT_EQ(daemon.Stop(SIGKILL), 128 + SIGKILL);
    } else {
      // Emptying the cache makes the traffic fill it again, until the daemon dies in a write.
      const Client admin({.address = daemon.address(), .reconnect_timeout = 0s});
      admin.ClearCache();
      faults.Begin("die-in-write");
      ASSERT_TRUE(Eventually([&] {
        std::this_thread::sleep_for(100ms);
        return ErrorOf([&] { admin.ClearCache(); }).code() != Code::kOk;
      }));
      ASSERT_EQ(daemon.Stop(0), 128 + SIGKILL);
      faults.End("die-in-write");
    }
    ASSERT_THAT(IntegrityOf(faults.cache()),
                testing::AllOf(Not(testing::IsEmpty()), testing::Each("ok")));
    daemon.Start();
  }
  ASSERT_TRUE(traffic.GoesOn());
  std::printf("%ld kills, %ld right results, %ld wrong\n", kills, traffic.right(),
              traffic.wrong.load());
  const std::vector<Error> errors = traffic.Stop();
  std::printf("%zu jobs lost their device buffers\n", errors.size());
  for (const Error& error : errors)
    EXPECT_EQ(error.code(), Code::kFailedPrecondition) << error.what();
  EXPECT_EQ(traffic.wrong, 0);
  EXPECT_THAT(daemon.Log(), Not(HasSubstr("working without")));
}

TEST(KillTest, NoInlineJobIsLostWithOneOfThreeReplicas) {
  std::array<Daemon, 3> replicas = {Daemon({.tcp = true}), Daemon({.tcp = true}),
                                    Daemon({.tcp = true})};
  const ClientOptions all = {.address = AddressOf(replicas), .reconnect_timeout = 120s};
  Traffic traffic(std::vector(4, all), MixedJobs::kFirstWithSession);
  for (const Daemon& replica : replicas) {
    const Client client = replica.Connect();
    ASSERT_TRUE(Eventually([&] { return client.Status().total.jobs_completed >= 50; }));
  }
  const int64_t kills = Setting("KILN_KILLS", 2);
  for (int64_t kill = 0; kill < kills; ++kill) {
    Daemon& victim = replicas[kill % replicas.size()];
    victim.Stop(SIGKILL);
    ASSERT_TRUE(traffic.GoesOn(50));
    victim.Start();
    const Client client = victim.Connect();
    ASSERT_TRUE(Eventually([&] { return client.Status().total.jobs_completed > 0; }))
        << "it gets work again";
  }
  std::printf("%ld kills, %ld right results\n", kills, traffic.right());
  for (const Error& error : traffic.Stop()) ADD_FAILURE() << error.what();
  EXPECT_EQ(traffic.wrong, 0);
}

class LoadProcess {
 public:
  LoadProcess(const ClientOptions& client, const std::string& outcomes, int64_t pause_ms) {
    std::array<std::string, 5> words = {ProgramPath("kiln-load"), client.address,
                                        client.shared_memory.value_or(true) ? "1" : "0", outcomes,
                                        std::to_string(pause_ms)};
    std::array<char*, 6> arguments{};
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    if (posix_spawn(&process_, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0) {
      throw std::runtime_error("cannot start " + words[0]);
    }
  }
  LoadProcess(const LoadProcess&) = delete;
  ~LoadProcess() {
    kill(process_, SIGKILL);
    int status = 0;
    waitpid(process_, &status, 0);
    EXPECT_THAT(WTERMSIG(status), testing::AnyOf(SIGKILL, SIGUSR1)) << "a client ended by itself";
  }
  void Hurry() const { kill(process_, SIGUSR1); }

 private:
  pid_t process_ = 0;
};

TEST(SoakTest, ResultsAreRightAndTheDaemonStaysFlat) {
  constexpr int kStages = 10;
  const std::chrono::milliseconds stage_length(Setting("KILN_SOAK_SECONDS", 5) * 1000 / kStages);
  const int64_t pause_ms = Setting("KILN_SOAK_PAUSE_MS", 50);
  const TemporaryFolder folder;
  const std::string file = folder.path() / "outcomes";
  const Outcomes& outcomes = Outcomes::In(file);
  Daemon daemon({.tcp = true});
  const Client observer = daemon.Connect();
  const std::vector<ClientOptions> transports = EveryTransport(daemon);
  ASSERT_TRUE(Traffic(transports, MixedJobs::kKinds).GoesOn(100));
  const Plan keeps_a_session = observer.CreatePlan(Fft{.shape = {32}});
  const auto settles = [&] {
    return Eventually([&] {
      const Usage usage = observer.Status().total;
      return usage.sessions == 1 && usage.buffer_bytes == 0 && usage.queued_operations == 0;
    });
  };
  ASSERT_TRUE(settles());
  const int64_t idle_descriptors = CountOf(daemon.pid(), "fd");
  const int64_t idle_pinned = observer.Status().total.pinned_bytes;

  std::mt19937_64 random(Seed());
  std::vector<std::optional<LoadProcess>> clients(64);
  const auto start = [&](size_t i) {
    clients[i].emplace(transports[i % transports.size()], file, pause_ms);
  };
  for (size_t i = 0; i < clients.size(); ++i) start(i);
  std::vector<int64_t> resident;
  int64_t kills = 0;
  for (int stage = 0; stage < kStages; ++stage) {
    const auto end = std::chrono::steady_clock::now() + stage_length;
    for (; std::chrono::steady_clock::now() < end; ++kills) {
      std::this_thread::sleep_for(random() % 500 * 1ms);
      const size_t victim = random() % clients.size();
      clients[victim]->Hurry();
      std::this_thread::sleep_for(random() % 5000 * 1us);
      start(victim);
    }
    resident.push_back(ResidentMib(daemon.pid()));
    std::printf(
        "%ld right, %ld wrong, %ld failed, %ld killed; %ld MiB, %ld descriptors, %ld threads\n",
        outcomes.right.load(), outcomes.wrong.load(), outcomes.failed.load(), kills,
        resident.back(), CountOf(daemon.pid(), "fd"), CountOf(daemon.pid(), "task"));
    std::fflush(stdout);
  }
  clients.clear();

  EXPECT_GT(outcomes.right, 0);
  EXPECT_EQ(outcomes.wrong, 0);
  EXPECT_EQ(outcomes.failed, 0);
  // A short run is still warming up.
  if (stage_length >= 30s) {
    EXPECT_LE(resident.back(), resident[kStages / 2 - 1] * 1.1);
  }
  EXPECT_TRUE(settles());
  EXPECT_TRUE(Eventually([&] { return observer.Status().total.pinned_bytes <= idle_pinned; }));
  // gRPC keeps some of its polling descriptors for reuse.
  EXPECT_TRUE(Eventually([&] { return CountOf(daemon.pid(), "fd") <= idle_descriptors + 8; }));
  std::printf("descriptors without clients: %ld before, %ld after\n", idle_descriptors,
              CountOf(daemon.pid(), "fd"));
  EXPECT_EQ(daemon.Stop(SIGTERM), 0) << daemon.Log();
}

}  // namespace
}  // namespace kiln::test
