// Who may connect over TCP, and how.
#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <string>
#include <vector>

#include "server/service/options.h"

namespace kiln::service {

struct TcpPolicy {
  // Numeric, so that what was checked is what is bound.
  std::vector<std::string> addresses;
  bool may_be_anonymous = false;
};

// Refuses options that would open the daemon to a network without TLS and credentials.
absl::StatusOr<TcpPolicy> MakeTcpPolicy(const Options& options);
// For options that passed. It starts threads.
std::shared_ptr<grpc::ServerCredentials> MakeCredentials(const Options& options);

}  // namespace kiln::service
