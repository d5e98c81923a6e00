#include "server/auth/token_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "server/auth/text_lines.h"

namespace kiln::auth {
namespace {

constexpr auto kReloadInterval = std::chrono::seconds(1);

bool IsPrintable(const std::string& text) { return std::ranges::all_of(text, absl::ascii_isgraph); }

}  // namespace

absl::StatusOr<std::unique_ptr<TokenFile>> TokenFile::Open(std::filesystem::path path, Warn warn) {
  std::unique_ptr<TokenFile> file(new TokenFile(std::move(path), std::move(warn)));
  if (absl::Status status = file->Read(Clock::now()); !status.ok()) return status;
  return file;
}

std::optional<std::string> TokenFile::NameOf(std::string_view token, Clock::time_point now) {
  if (token.size() > kMaxTokenLength) return std::nullopt;
  const Digest digest = DigestOf(token);
  const std::lock_guard lock(mutex_);
  if (now - read_at_ > kReloadInterval) {
    const absl::Status fault = Read(now);
    if (!fault.ok() && fault != last_fault_ && warn_) warn_(std::string(fault.message()));
    last_fault_ = fault;
  }
  const auto found = names_.find(digest);
  if (found == names_.end()) return std::nullopt;
  return found->second;
}

TokenFile::Digest TokenFile::DigestOf(std::string_view token) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

absl::Status TokenFile::Read(Clock::time_point now) {
  names_.clear();
  absl::Status fault;
  std::ifstream file(path_);
  const auto lines = ReadLines(file);
  if (!lines.ok()) {
    // The time is not noted, so a file that is just being replaced is tried at the next call.
    return absl::InvalidArgumentError(
        fmt::format("token file {}: {}", path_.string(), std::string(lines.status().message())));
  }
  for (int number = 0; const std::string& line : *lines) {
    ++number;
    if (const absl::Status status = AddLine(line); !status.ok()) {
      fault.Update(absl::InvalidArgumentError(fmt::format(
          "token file {}, line {}: {}", path_.string(), number, std::string(status.message()))));
    }
  }
  read_at_ = now;
  return fault;
}

absl::Status TokenFile::AddLine(std::string_view line) {
  std::vector<std::string> words =
      absl::StrSplit(std::string(line), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  words.erase(std::ranges::find_if(words, [](const std::string& word) { return word[0] == '#'; }),
              words.end());
  if (words.empty()) return absl::OkStatus();
  if (words.size() != 2) return absl::InvalidArgumentError("expected a name, a space and a token");
  const std::string& name = words[0];
  const std::string& token = words[1];
  if (name.size() > kMaxNameLength || !IsPrintable(name)) {
    return absl::InvalidArgumentError(
        fmt::format("a name has at most {} printable ASCII characters", kMaxNameLength));
  }
  if (token.size() < kMinTokenLength || token.size() > kMaxTokenLength || !IsPrintable(token)) {
    return absl::InvalidArgumentError(fmt::format("a token has {} to {} printable ASCII characters",
                                                  kMinTokenLength, kMaxTokenLength));
  }
  if (token.front() == '"' || token.front() == '\'') {
    return absl::InvalidArgumentError("write the token without quotes");
  }
  if (names_.emplace(DigestOf(token), name).first->second != name) {
    return absl::InvalidArgumentError("an earlier line gives this token to another name");
  }
  return absl::OkStatus();
}

}  // namespace kiln::auth
