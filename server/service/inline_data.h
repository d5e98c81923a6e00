// The daemon's memory for data that travels in messages.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "kiln/v1/kiln.pb.h"
#include "proto/payload.h"
#include "server/service/backend.h"

namespace kiln::service {

struct InlineData {
  std::vector<schedule::HostMemory> regions;
  std::shared_ptr<const void> owner;
  int64_t bytes = 0;
  wire::Sink input;
  wire::Payload output;
};

// The regions of a job, or the one of a transfer.
absl::StatusOr<InlineData> AllocateInline(Backend& backend, const std::string& tenant,
                                          const v1::Request& request);

}  // namespace kiln::service
