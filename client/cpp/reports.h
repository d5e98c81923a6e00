// From the daemon's reports to the public structs.
#pragma once

#include "kiln/reports.h"
#include "kiln/v1/daemon.pb.h"
#include "kiln/v1/job.pb.h"

namespace kiln::client {

DeviceInfo FromWire(const v1::Device& device);
DaemonStatus FromWire(const v1::DaemonStatus& status);
Description FromWire(const v1::Description& description);
TuningStep FromWire(const v1::VariantTiming& timing);

}  // namespace kiln::client
