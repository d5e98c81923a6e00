// The daemon's devices, counters and timings, as the wire carries them.
#pragma once

#include <absl/status/status.h>

#include "kiln/v1/kiln.pb.h"
#include "server/service/backend.h"

namespace kiln::service {

void ListDevices(const schedule::Engine& engine, v1::DeviceList& list);
// UNAVAILABLE until the daemon is ready.
absl::Status ReportStatus(Backend& backend, const auth::Identity& caller, v1::DaemonStatus& status);
void ToWire(const TuningStep& timing, v1::VariantTiming& message);

}  // namespace kiln::service
