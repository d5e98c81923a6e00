// A client's options, completed from the environment.
#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "kiln/client.h"

namespace kiln::client {

// Every optional field of the result is set.
ClientOptions Complete(ClientOptions options);

std::string ReadFile(const std::string& path, const char* option);

// Thread-safe.
class TokenSource {
 public:
  explicit TokenSource(const ClientOptions& options) : options_(options) {}
  bool may_change() const { return options_.token.empty() && !options_.token_file.empty(); }
  // Empty if the client has none.
  std::string Get();

 private:
  const ClientOptions& options_;
  std::mutex mutex_;
  std::string token_;
  std::chrono::steady_clock::time_point stale_at_;
};

}  // namespace kiln::client
