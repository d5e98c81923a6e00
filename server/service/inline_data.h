// The daemon's memory for data that travels in messages.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <mutex>
#include <vector>

#include "kiln/v1/kiln.pb.h"
#include "proto/payload.h"
#include "server/service/workspace.h"

namespace kiln::service {

struct InlineData {
  std::vector<schedule::HostMemory> regions;
  std::shared_ptr<const void> owner;
  int64_t bytes = 0;
  wire::Sink input;
  wire::Payload output;
};

// One for each stream. It keeps a few pinned blocks for the chunks of long transfers.
class InlineAllocator {
 public:
  explicit InlineAllocator(Backend& backend) : backend_(backend) {}
  absl::StatusOr<InlineData> Allocate(const v1::Request& request, Workspace& workspace);

 private:
  struct Pool {
    std::mutex mutex;
    std::vector<schedule::HostMemory> idle;
    int blocks = 0;
  };

  absl::StatusOr<schedule::HostMemory> Zeros(int64_t bytes, const Workspace& workspace);
  // It may hold bytes of this stream's earlier transfers.
  absl::StatusOr<schedule::HostMemory> ForTransfer(int64_t bytes, Workspace& workspace);

  Backend& backend_;
  std::shared_ptr<Pool> pool_;
};

}  // namespace kiln::service
