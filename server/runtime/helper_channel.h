// Strings between the daemon and its compile helper, on a stream socket. A request is a device's
// position, options and source; the answer is a complaint, empty on success, and a binary.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kiln::runtime {

bool SendString(int socket, std::string_view text);
// Nothing if the peer has gone, or the socket's time limit has passed.
std::optional<std::string> ReceiveString(int socket);

}  // namespace kiln::runtime
