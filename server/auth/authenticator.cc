#include "server/auth/authenticator.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "kernels/core/status.h"

namespace kiln::auth {
namespace {

constexpr std::string_view kAnonymous = "anonymous";
constexpr size_t kMaxCertificateNameLength = 512;

bool IsTenant(std::string_view text) {
  if (text.starts_with("uid:")) {
    return text.size() > 4 && std::ranges::all_of(text.substr(4), absl::ascii_isdigit);
  }
  return text == kAnonymous || text.starts_with("token:") || text.starts_with("cert:");
}

}  // namespace

std::string TenantOfUser(uid_t uid) { return fmt::format("uid:{}", uid); }

absl::StatusOr<std::unique_ptr<Authenticator>> Authenticator::Create(Options options) {
  for (const std::string& admin : options.admins) {
    if (!IsTenant(admin)) {
      return Invalid("admin", "'{}' is not token:NAME, cert:NAME, uid:NUMBER or anonymous", admin);
    }
  }
  std::unique_ptr<Authenticator> result(new Authenticator);
  result->admins_ = std::move(options.admins);
  result->admins_.insert(TenantOfUser(geteuid()));
  if (!options.token_file.empty()) {
    KILN_ASSIGN_OR_RETURN(result->tokens_,
                          TokenFile::Open(options.token_file, std::move(options.warn)));
  }
  return result;
}

absl::StatusOr<Identity> Authenticator::Identify(const Caller& caller) const {
  KILN_ASSIGN_OR_RETURN(std::string tenant, TenantOf(caller));
  const bool admin = admins_.contains(tenant);
  return Identity{.tenant = std::move(tenant), .admin = admin};
}

absl::StatusOr<std::string> Authenticator::TenantOf(const Caller& caller) const {
  if (caller.token) {
    if (!tokens_) return absl::UnauthenticatedError("token: this daemon has no token file");
    const std::optional<std::string> name = tokens_->NameOf(*caller.token);
    if (!name) return absl::UnauthenticatedError("token: unknown or revoked");
    return "token:" + *name;
  }
  if (caller.certificate) {
    const std::string& name = *caller.certificate;
    if (name.empty() || name.size() > kMaxCertificateNameLength ||
        std::ranges::any_of(name, absl::ascii_iscntrl)) {
      return absl::UnauthenticatedError(
          fmt::format("certificate: its name must have 1 to {} characters and no control codes",
                      kMaxCertificateNameLength));
    }
    return "cert:" + name;
  }
  if (caller.uid) return TenantOfUser(*caller.uid);
  if (caller.may_be_anonymous) return std::string(kAnonymous);
  return absl::UnauthenticatedError("this daemon needs a token or a client certificate");
}

absl::Status RequireAdmin(const Identity& identity, std::string_view action) {
  if (identity.admin) return absl::OkStatus();
  return absl::PermissionDeniedError(
      fmt::format("{} needs an admin, and {} is not one", action, identity.tenant));
}

}  // namespace kiln::auth
