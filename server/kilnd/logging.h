// The daemon's log, on stderr.
#pragma once

#include <string>

namespace kiln::daemon {

// Makes spdlog's default logger write one line for each event, gRPC's own included.
void SetUpLogging(const std::string& format, const std::string& level);

}  // namespace kiln::daemon
