#include "server/runtime/helper_channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

namespace kiln::runtime {
namespace {

template <typename Byte, typename Move>
bool MoveAll(int socket, Byte* data, size_t size, Move move) {
  while (size > 0) {
    const ssize_t moved = TEMP_FAILURE_RETRY(move(socket, data, size, MSG_NOSIGNAL));
    if (moved <= 0) return false;
    data += moved;
    size -= moved;
  }
  return true;
}

}  // namespace

bool SendString(int socket, std::string_view text) {
  const auto size = static_cast<uint32_t>(text.size());
  return MoveAll(socket, reinterpret_cast<const char*>(&size), sizeof size, send) &&
         MoveAll(socket, text.data(), size, send);
}

std::optional<std::string> ReceiveString(int socket) {
  uint32_t size = 0;
  if (!MoveAll(socket, reinterpret_cast<char*>(&size), sizeof size, recv)) return {};
  std::string text(size, '\0');
  if (!MoveAll(socket, text.data(), size, recv)) return {};
  return text;
}

}  // namespace kiln::runtime
