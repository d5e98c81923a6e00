#include <SQLiteCpp/SQLiteCpp.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <latch>
#include <sstream>
#include <thread>

#include "server/cache/digest.h"
#include "server/cache/single_flight_lru.h"
#include "server/cache/store.h"

namespace kiln::cache {
namespace {

namespace fs = std::filesystem;
using Lru = SingleFlightLru<int, int>;

auto Making(int value, int64_t charge) {
  return [=]() -> absl::StatusOr<Lru::Charged> {
    return Lru::Charged{std::make_shared<int>(value), charge};
  };
}

TEST(Lru, MakesAValueOnceForAllWhoAsk) {
  Lru lru(10);
  std::atomic<int> made = 0;
  std::latch asking(5);
  {
    std::vector<std::jthread> threads(5);
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        asking.count_down();
        const auto value = lru.GetOrMake(1, [&] {
          asking.wait();
          return Making(++made, 1)();
        });
        EXPECT_EQ(**value, 1);
      });
    }
  }
  EXPECT_EQ(made, 1);
}

TEST(Lru, DropsTheLeastRecentUnlessItIsInUse) {
  Lru lru(3);
  const auto held = *lru.GetOrMake(0, Making(0, 1));
  for (int key = 1; key < 1000; ++key) {
    ASSERT_TRUE(lru.GetOrMake(key, Making(key, 1)).ok());
    ASSERT_NE(lru.Find(1), nullptr);
    ASSERT_LE(lru.charge(), 3);
  }
  EXPECT_EQ(lru.Find(2), nullptr);
  EXPECT_EQ(lru.Find(0), held);
}

TEST(Lru, KeepsNoFailure) {
  Lru lru(3);
  const auto fail = []() -> absl::StatusOr<Lru::Charged> { return absl::InternalError("no"); };
  EXPECT_FALSE(lru.GetOrMake(1, fail).ok());
  EXPECT_EQ(**lru.GetOrMake(1, Making(7, 1)), 7);
}

TEST(Digest, IsSha256OfFramedParts) {
  EXPECT_EQ(Digest({}), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_NE(Digest({"ab", "c"}), Digest({"a", "bc"}));
}

class StoreTest : public ::testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  std::string Contents() const {
    std::stringstream text;
    text << std::ifstream(file_).rdbuf();
    return text.str();
  }

  const fs::path folder_ = fs::temp_directory_path() / ("kiln-store-" + std::to_string(getpid()));
  const fs::path file_ = folder_ / "store.sqlite";
};

// What users have on disk. A later format must still open this.
TEST_F(StoreTest, OpensFormatVersion1) {
  fs::create_directories(folder_);
  SQLite::Database(file_.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE).exec(R"(
    CREATE TABLE entries (key TEXT PRIMARY KEY, bytes INTEGER, used INTEGER, digest TEXT, value BLOB);
    INSERT INTO entries VALUES ('H100
hopper
gemm', 20, 0,
      'b94e0adfef1155cec03a322db558fc1369b110d93f61700051915d70e0bf8fea', CAST('wide' AS BLOB));
    PRAGMA user_version = 1;)");
  EXPECT_EQ(Store(file_, 1000).WithPrefix("H100\nhopper\n").at("gemm"), "wide");
}

TEST_F(StoreTest, StaysWithinItsCapacity) {
  Store store(file_, 100'000);
  const std::string value(10'000, 'v');
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(store.Put(std::to_string(i), value));
    ASSERT_EQ(store.Get("0"), value);
  }
  EXPECT_EQ(store.Get("1"), std::nullopt);
  EXPECT_EQ(Store(file_, 100'000).Get("99"), value);
  EXPECT_LT(fs::file_size(file_), 150'000);
}

TEST_F(StoreTest, ADamagedValueIsAMiss) {
  ASSERT_TRUE(Store(file_, 1000).Put("key", "the binary"));
  std::string bytes = Contents();
  bytes.at(bytes.find("the binary")) = 'T';
  std::ofstream(file_) << bytes;
  Store store(file_, 1000);
  EXPECT_EQ(store.Get("key"), std::nullopt);
  EXPECT_TRUE(store.Put("key", "the binary"));
  EXPECT_EQ(store.Get("key"), "the binary");
}

TEST_F(StoreTest, ADamagedFileIsSetAside) {
  fs::create_directories(folder_);
  std::ofstream(file_) << std::string(5000, 'x');
  Store store(file_, 1000);
  EXPECT_EQ(store.Get("key"), std::nullopt);
  EXPECT_TRUE(store.Put("key", "value"));
  EXPECT_EQ(fs::file_size(file_.string() + ".damaged"), 5000);
}

TEST_F(StoreTest, AFullDiskLosesNothingThatWasStored) {
  Store store(file_, 1 << 30);
  ASSERT_TRUE(store.Put("small", "value"));
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{fs::file_size(file_), usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &full);
  const bool stored = store.Put("large", std::string(1 << 20, 'v'));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_FALSE(stored);
  EXPECT_EQ(store.Get("small"), "value");
}

TEST_F(StoreTest, WorksWithoutAFolder) {
  Store store("/dev/null/store.sqlite", 1000);
  EXPECT_FALSE(store.Put("key", "value"));
  EXPECT_EQ(store.Get("key"), std::nullopt);
}

TEST_F(StoreTest, TwoWritersShareAFile) {
  const auto write = [&](const std::string& prefix) {
    Store store(file_, 1 << 20);
    for (int i = 0; i < 50; ++i) EXPECT_TRUE(store.Put(prefix + std::to_string(i), prefix));
  };
  {
    const std::jthread first(write, "a/");
    const std::jthread second(write, "b/");
  }
  const auto found = Store(file_, 1 << 20).WithPrefix("b/");
  EXPECT_EQ(found.size(), 50);
  EXPECT_EQ(found.at("49"), "b/");
}

}  // namespace
}  // namespace kiln::cache
