// Serves a client of a Unix socket that speaks in frames, and its ring.
#pragma once

#include <sys/types.h>

#include "proto/local/poller.h"
#include "server/service/backend.h"

namespace kiln::service {

// Starts at the preface, and returns when the connection ends.
void ServeLocalConnection(Backend& backend, local::Poller& poller, int socket, uid_t uid);

}  // namespace kiln::service
