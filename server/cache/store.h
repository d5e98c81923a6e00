// Keys and values on disk, shared safely among processes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace SQLite {
class Database;
}

namespace kiln::cache {

// Thread-safe. Nothing here fails: a damaged value is a miss, a damaged file is set aside as
// NAME.damaged, and a full or read-only disk stores nothing. The least recently used values go
// when the total passes the capacity.
class Store {
 public:
  static constexpr int kFormatVersion = 1;

  // An empty path gives a store that holds nothing.
  Store(std::filesystem::path file, int64_t capacity_bytes);
  ~Store();

  std::optional<std::string> Get(const std::string& key);
  // Whether the value was stored.
  bool Put(const std::string& key, std::string_view value);
  // The entries whose keys start with `prefix`, by the rest of their keys.
  std::map<std::string, std::string, std::less<>> WithPrefix(const std::string& prefix);
  void Clear();

 private:
  void Open();
  bool Attempt(const std::function<void(SQLite::Database&)>& action);

  const std::filesystem::path file_;
  const int64_t capacity_bytes_;
  std::mutex mutex_;
  std::unique_ptr<SQLite::Database> database_;
  std::string last_warning_;
};

}  // namespace kiln::cache
