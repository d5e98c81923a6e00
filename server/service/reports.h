// Answers to the requests that only ask.
#pragma once

#include <absl/status/status.h>

#include "kiln/v1/kiln.pb.h"
#include "server/service/backend.h"

namespace kiln::service {

void ListDevices(const schedule::Engine& engine, v1::DeviceList& list);
// UNAVAILABLE until the daemon is ready.
absl::Status ReportStatus(Backend& backend, const auth::Identity& caller, v1::DaemonStatus& status);
absl::Status Describe(schedule::Engine& engine, schedule::Session& session,
                      const v1::DescribeRequest& request, v1::Description& description);
void ToWire(const TuningStep& timing, v1::VariantTiming& message);

}  // namespace kiln::service
