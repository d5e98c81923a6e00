#include "server/service/backend.h"

#include <absl/strings/cord.h>
#include <absl/strings/escaping.h>
#include <sys/random.h>
#include <unistd.h>

#include "server/service/workspace.h"

namespace kiln::service {
namespace {

constexpr char kDrainingMark[] = "kiln.draining";
// Twice this stays well under the kernel's default limit on a process's mappings.
constexpr int64_t kMaxPooledBytes = int64_t{1} << 30;
constexpr int64_t kMaxSharedRegions = 8192;

}  // namespace

absl::Status Draining() {
  absl::Status status = absl::UnavailableError("the daemon is stopping");
  status.SetPayload(kDrainingMark, {});
  return status;
}

bool IsDraining(const absl::Status& status) { return status.GetPayload(kDrainingMark).has_value(); }

Backend::Backend(const Options& options, std::unique_ptr<auth::Authenticator> authenticator,
                 std::unique_ptr<schedule::Engine> engine)
    : authenticator(std::move(authenticator)),
      rate_limiter(options.requests_per_second),
      connections("connections", options.streams),
      streams("streams", options.streams),
      shared_regions("shared regions", kMaxSharedRegions),
      inline_bytes("inline bytes", options.inline_bytes),
      blocks(std::min(options.inline_bytes / 4, kMaxPooledBytes),
             std::bind_front(&schedule::Engine::Pin, engine.get())),
      engine_(std::move(engine)) {}

absl::StatusOr<std::shared_ptr<Workspace>> Backend::OpenSession(const std::string& tenant) {
  std::string secret(24, '\0');
  if (getentropy(secret.data(), secret.size()) != 0) {
    return absl::InternalError("no random bytes for a session's token");
  }
  KILN_ASSIGN_OR_RETURN(auto session, engine_->OpenSession(tenant));
  auto workspace = std::make_shared<Workspace>(*this, tenant, std::move(session),
                                               absl::BytesToHexString(secret));
  const std::lock_guard lock(mutex_);
  std::erase_if(sessions_, [](const auto& entry) { return entry.second.expired(); });
  sessions_[tenant + workspace->token()] = workspace;
  return workspace;
}

absl::StatusOr<std::shared_ptr<Workspace>> Backend::JoinSession(const std::string& tenant,
                                                                const std::string& token) {
  std::shared_ptr<Workspace> workspace;
  const std::lock_guard lock(mutex_);
  if (const auto entry = sessions_.find(tenant + token); entry != sessions_.end()) {
    workspace = entry->second.lock();
  }
  if (!workspace || workspace->tenant() != tenant) {
    return absl::NotFoundError("join: the tenant has no such session");
  }
  return workspace;
}

absl::StatusOr<std::shared_ptr<Principal>> Principal::Identify(Backend& backend,
                                                               auth::Caller caller) {
  KILN_ASSIGN_OR_RETURN(auto identity, backend.authenticator->Identify(caller));
  return std::make_shared<Principal>(backend, std::move(caller), std::move(identity));
}

Principal::Principal(Backend& backend, auth::Caller caller, auth::Identity identity)
    : backend_(backend),
      identity_(std::move(identity)),
      has_token_(caller.token.has_value()),
      caller_(std::move(caller)) {}

absl::Status Principal::Confirm(const auth::Caller& caller) const {
  KILN_ASSIGN_OR_RETURN(const auto identity, backend_.authenticator->Identify(caller));
  if (identity.tenant == identity_.tenant) return absl::OkStatus();
  return absl::UnauthenticatedError("token: it names another tenant than the stream's");
}

absl::Status Principal::Admit() {
  if (has_token_) {
    const auto now = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    if (now - confirmed_at_ > std::chrono::milliseconds(100)) {
      KILN_RETURN_IF_ERROR(Confirm(caller_));
      confirmed_at_ = now;
    }
  }
  return backend_.rate_limiter.Admit(identity_.tenant);
}

absl::Status Principal::ReplaceToken(const std::string& token) {
  const std::lock_guard lock(mutex_);
  auth::Caller caller = caller_;
  caller.token = token;
  KILN_RETURN_IF_ERROR(Confirm(caller));
  caller_ = std::move(caller);
  return absl::OkStatus();
}

}  // namespace kiln::service
