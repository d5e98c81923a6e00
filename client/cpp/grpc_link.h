// Links over gRPC.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/cpp/link.h"
#include "kiln/client.h"

namespace grpc {
class Channel;
}

namespace kiln::client {

// Thread-safe.
class Dialer {
 public:
  struct Call {
    std::shared_ptr<Link> link;
    // The address that it reached.
    std::string peer;
  };

  explicit Dialer(const ClientOptions& options) : options_(options) {}
  // Each lane has connections of its own. Calls take turns among the address's replicas.
  Call Open(const std::string& token, size_t lane = 0);

 private:
  std::shared_ptr<grpc::Channel> ChannelOf(size_t lane, bool has_token);

  const ClientOptions& options_;
  std::mutex mutex_;
  // The contents of the PEM files that the channels were made with.
  std::vector<std::string> pems_;
  std::vector<std::shared_ptr<grpc::Channel>> channels_;
};

}  // namespace kiln::client
