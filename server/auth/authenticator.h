// From what a transport knows of a caller to its tenant.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "server/auth/token_file.h"

namespace kiln::auth {

struct Options {
  // Empty: tokens are refused.
  std::filesystem::path token_file;
  // Tenants, spelled as in Identity. The daemon's own user is an admin too, unless it gives a
  // token.
  std::set<std::string> admins;
  // Hears of faults in a token file that changed.
  TokenFile::Warn warn;
};

struct Caller {
  // The bearer token, without the word "Bearer".
  std::optional<std::string> token;
  // The name in a client certificate that TLS has verified.
  std::optional<std::string> certificate;
  // The peer of a Unix socket.
  std::optional<uid_t> uid;
  // It came by plain TCP: on loopback, or anywhere if the operator chose to be insecure.
  bool may_be_anonymous = false;
};

struct Identity {
  // "token:NAME", "cert:NAME", "uid:NUMBER" or "anonymous".
  std::string tenant;
  bool admin = false;
};

std::string TenantOfUser(uid_t uid);

// Thread-safe.
class Authenticator {
 public:
  static absl::StatusOr<std::unique_ptr<Authenticator>> Create(Options options);

  // The first of token, certificate and user id decides. A wrong token is UNAUTHENTICATED, whatever
  // else the caller has. Call it again from time to time on a long stream, to notice revocation.
  absl::StatusOr<Identity> Identify(const Caller& caller) const;

 private:
  Authenticator() = default;
  absl::StatusOr<std::string> TenantOf(const Caller& caller) const;

  std::set<std::string> admins_;
  std::unique_ptr<TokenFile> tokens_;
};

// PERMISSION_DENIED, unless the identity is an admin's. `action` is a noun, such as "tuning".
absl::Status RequireAdmin(const Identity& identity, std::string_view action);

}  // namespace kiln::auth
