// Bearer tokens and their tenants, from a file that may change while the daemon runs.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace kiln::auth {

inline constexpr size_t kMinTokenLength = 16;
inline constexpr size_t kMaxTokenLength = 1024;
inline constexpr size_t kMaxNameLength = 128;

// Each line is "NAME TOKEN", blank, or a comment that starts with '#'. A name may have several
// tokens. Thread-safe. No message holds any text of the file.
class TokenFile {
 public:
  using Clock = std::chrono::steady_clock;
  using Warn = std::function<void(const std::string&)>;

  // Fails on any fault in the file. Later, a faulty line or file only loses its tokens, and is
  // reported to `warn`: a typing mistake must not keep a revoked token alive.
  static absl::StatusOr<std::unique_ptr<TokenFile>> Open(std::filesystem::path path, Warn warn);

  // Reads the file again if the last reading is over a second old.
  std::optional<std::string> NameOf(std::string_view token, Clock::time_point now = Clock::now());

 private:
  using Digest = std::array<unsigned char, 32>;

  TokenFile(std::filesystem::path path, Warn warn)
      : path_(std::move(path)), warn_(std::move(warn)) {}
  static Digest DigestOf(std::string_view token);
  // Returns the first fault.
  absl::Status Read(Clock::time_point now);
  absl::Status AddLine(std::string_view line);

  const std::filesystem::path path_;
  const Warn warn_;
  std::mutex mutex_;
  // Only digests are compared, so the time of a look-up says nothing about any token.
  std::map<Digest, std::string> names_;
  Clock::time_point read_at_;
  absl::Status last_fault_;
};

}  // namespace kiln::auth
