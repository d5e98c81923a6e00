// The links to a daemon on this host, which need no gRPC.
#pragma once

#include <memory>
#include <string>

#include "client/cpp/link.h"

namespace kiln::client {

struct LocalLinks {
  std::shared_ptr<Link> socket;
  // For jobs and transfers.
  std::shared_ptr<Link> ring;
};

// With a session open. Empty if the socket is a tunnel or proxy, which cannot share memory.
LocalLinks OpenLocalLinks(const std::string& path, const std::string& token);

}  // namespace kiln::client
