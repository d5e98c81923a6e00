// What all connections share.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/auth/authenticator.h"
#include "server/auth/rate_limiter.h"
#include "server/schedule/engine.h"
#include "server/service/block_pool.h"
#include "server/service/ledger.h"
#include "server/service/options.h"

namespace kiln::service {

class Workspace;

enum class Health : uint8_t { kStarting, kServing, kDraining, kDeviceLost };

// The refusal of a daemon that is stopping, which a client may take to another.
absl::Status Draining();
bool IsDraining(const absl::Status& status);

// Thread-safe.
class Backend {
 public:
  Backend(const Options& options, std::unique_ptr<auth::Authenticator> authenticator,
          std::unique_ptr<schedule::Engine> engine);

  schedule::Engine& engine() { return *engine_; }

  absl::StatusOr<std::shared_ptr<Workspace>> OpenSession(const std::string& tenant);
  absl::StatusOr<std::shared_ptr<Workspace>> JoinSession(const std::string& tenant,
                                                         const std::string& token);

  const std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  const std::unique_ptr<auth::Authenticator> authenticator;
  auth::RateLimiter rate_limiter;
  Ledger connections;
  Ledger streams;
  Ledger shared_regions;
  Ledger inline_bytes;
  BlockPool blocks;
  std::atomic<Health> health = Health::kStarting;
  // Requests that are accepted and not yet answered. Count one before looking at `health`.
  alignas(64) std::atomic<int64_t> unanswered = 0;

 private:
  alignas(64) std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Workspace>> sessions_;
  // Last, as its final callbacks use the members above.
  std::unique_ptr<schedule::Engine> engine_;
};

// Who is behind a stream. Thread-safe.
class Principal {
 public:
  static absl::StatusOr<std::shared_ptr<Principal>> Identify(Backend& backend, auth::Caller caller);
  Principal(Backend& backend, auth::Caller caller, auth::Identity identity);

  const auth::Identity& identity() const { return identity_; }
  // Counts a request against the rate. UNAUTHENTICATED once its token is revoked.
  absl::Status Admit();
  absl::Status ReplaceToken(const std::string& token);

 private:
  absl::Status Confirm(const auth::Caller& caller) const;

  Backend& backend_;
  const auth::Identity identity_;
  const bool has_token_;
  std::mutex mutex_;
  auth::Caller caller_;
  std::chrono::steady_clock::time_point confirmed_at_ = std::chrono::steady_clock::now();
};

}  // namespace kiln::service
