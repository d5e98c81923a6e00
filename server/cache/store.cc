#include "server/cache/store.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <spdlog/spdlog.h>
#include <sqlite3.h>

#include <chrono>
#include <stdexcept>
#include <utility>

#include "server/cache/digest.h"

namespace kiln::cache {
namespace {

constexpr int kBusyTimeoutMs = 5000;

// The value comes last so that eviction, which reads the other columns, skips its pages.
constexpr auto kSchema = R"(
  PRAGMA auto_vacuum = FULL;
  CREATE TABLE IF NOT EXISTS entries (
    key TEXT PRIMARY KEY, bytes INTEGER, used INTEGER, digest TEXT, value BLOB);
  CREATE INDEX IF NOT EXISTS entries_by_use ON entries (used DESC, bytes);
)";

constexpr auto kEvict = R"(
  DELETE FROM entries WHERE rowid IN (
    SELECT rowid FROM (SELECT rowid, sum(bytes) OVER (ORDER BY used DESC, bytes) AS total FROM entries)
    WHERE total > ?)
)";

int64_t Now() { return std::chrono::system_clock::now().time_since_epoch().count(); }

// Of a row of (key, digest, value).
std::optional<std::string> IntactValue(SQLite::Statement& row) {
  std::string value = row.getColumn(2).getString();
  if (Digest({row.getColumn(0).getString(), value}) != row.getColumn(1).getString()) return {};
  return value;
}

}  // namespace

Store::Store(std::filesystem::path file, int64_t capacity_bytes)
    : file_(std::move(file)), capacity_bytes_(capacity_bytes) {}

Store::~Store() = default;

void Store::Open() {
  std::filesystem::create_directories(file_.parent_path());
  auto database = std::make_unique<SQLite::Database>(
      file_.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, kBusyTimeoutMs);
  // The journal survives a killed process without syncing; digests catch what a power cut leaves.
  database->exec("PRAGMA synchronous = OFF");
  const int version = database->execAndGet("PRAGMA user_version").getInt();
  if (version > kFormatVersion) throw std::runtime_error("a later release wrote it");
  if (version == 0) {
    database->exec(fmt::format("{} PRAGMA user_version = {};", kSchema, kFormatVersion));
  }
  database_ = std::move(database);
}

bool Store::Attempt(const std::function<void(SQLite::Database&)>& action) {
  if (file_.empty()) return false;
  const std::lock_guard lock(mutex_);
  try {
    if (!database_) Open();
    action(*database_);
    return true;
  } catch (const std::exception& error) {
    if (std::exchange(last_warning_, error.what()) != error.what()) {
      spdlog::warn("working without {}: {}", file_.string(), error.what());
    }
    // Another daemon may have replaced the file, so the next attempt opens it anew.
    database_.reset();
    const auto* sqlite = dynamic_cast<const SQLite::Exception*>(&error);
    const int code = sqlite != nullptr ? sqlite->getErrorCode() : SQLITE_OK;
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
      std::error_code ignored;
      std::filesystem::rename(file_, file_.string() + ".damaged", ignored);
    }
    return false;
  }
}

std::optional<std::string> Store::Get(const std::string& key) {
  std::optional<std::string> value;
  Attempt([&](SQLite::Database& database) {
    SQLite::Statement select(database, "SELECT key, digest, value FROM entries WHERE key = ?");
    select.bind(1, key);
    if (select.executeStep()) value = IntactValue(select);
    select.reset();
    if (!value) return;
    SQLite::Statement touch(database, "UPDATE entries SET used = ? WHERE key = ?");
    touch.bind(1, Now());
    touch.bind(2, key);
    // A read-only store still serves.
    touch.tryExecuteStep();
  });
  return value;
}

bool Store::Put(const std::string& key, std::string_view value) {
  return Attempt([&](SQLite::Database& database) {
    SQLite::Transaction transaction(database, SQLite::TransactionBehavior::IMMEDIATE);
    SQLite::Statement insert(database, "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)");
    insert.bind(1, key);
    insert.bind(2, static_cast<int64_t>(key.size() + value.size()));
    insert.bind(3, Now());
    insert.bind(4, Digest({key, value}));
    insert.bindNoCopy(5, value.data(), static_cast<int>(value.size()));
    insert.exec();
    SQLite::Statement evict(database, kEvict);
    evict.bind(1, capacity_bytes_);
    evict.exec();
    transaction.commit();
  });
}

std::map<std::string, std::string, std::less<>> Store::WithPrefix(const std::string& prefix) {
  std::map<std::string, std::string, std::less<>> found;
  Attempt([&](SQLite::Database& database) {
    SQLite::Statement select(database,
                             "SELECT key, digest, value FROM entries WHERE instr(key, ?) = 1");
    select.bind(1, prefix);
    while (select.executeStep()) {
      if (std::optional<std::string> value = IntactValue(select)) {
        found[select.getColumn(0).getString().substr(prefix.size())] = *std::move(value);
      }
    }
  });
  return found;
}

void Store::Clear() {
  Attempt([](SQLite::Database& database) { database.exec("DELETE FROM entries"); });
}

}  // namespace kiln::cache
