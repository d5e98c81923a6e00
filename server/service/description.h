// Answers a request to describe a job.
#pragma once

#include <absl/status/status.h>

#include "kiln/v1/kiln.pb.h"
#include "server/schedule/engine.h"

namespace kiln::service {

absl::Status Describe(schedule::Engine& engine, schedule::Session& session,
                      const v1::DescribeRequest& request, v1::Description& description);

}  // namespace kiln::service
