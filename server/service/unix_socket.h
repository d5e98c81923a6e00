// A listening Unix socket, which only its owner and group can use.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "proto/local/memory.h"

namespace kiln::service {

class UnixSocket {
 public:
  // Refuses a path that something is listening on, and takes over a stale one.
  static absl::StatusOr<std::unique_ptr<UnixSocket>> Listen(const std::string& path,
                                                            const std::string& group);
  // Removes the socket's file.
  ~UnixSocket();

  // It does not block.
  int descriptor() const { return socket_.get(); }

 private:
  UnixSocket() = default;

  std::string path_;
  local::Descriptor lock_;
  local::Descriptor socket_;
};

}  // namespace kiln::service
