#include "proto/local/socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace kiln::local {
namespace {

static_assert(std::endian::native == std::endian::little);

struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(kMaxDescriptors * sizeof(int))> bytes{};
};

iovec Piece(const void* data, size_t bytes) { return {const_cast<void*>(data), bytes}; }

bool Send(int socket, std::span<iovec> pieces, std::span<const int> descriptors) {
  Control control;
  while (!pieces.empty()) {
    msghdr header{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    if (!descriptors.empty()) {
      header.msg_control = &control;
      header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
      cmsghdr* rights = CMSG_FIRSTHDR(&header);
      *rights = {CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
    }
    const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));
    if (sent < 0) return false;
    descriptors = {};
    size_t left = sent;
    for (; !pieces.empty() && left >= pieces[0].iov_len; pieces = pieces.subspan(1)) {
      left -= pieces[0].iov_len;
    }
    if (left > 0) {
      pieces[0] = Piece(static_cast<char*>(pieces[0].iov_base) + left, pieces[0].iov_len - left);
    }
  }
  return true;
}

// Descriptors that arrive are closed, unless there is somewhere to keep them.
bool Receive(int socket, std::span<char> bytes, std::vector<Descriptor>* descriptors = nullptr) {
  while (!bytes.empty()) {
    iovec piece = Piece(bytes.data(), bytes.size());
    Control control;
    msghdr header{.msg_iov = &piece, .msg_iovlen = 1};
    if (descriptors != nullptr) {
      header.msg_control = &control;
      header.msg_controllen = sizeof(control);
    }
    const ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
    if (received <= 0) return false;
    bytes = bytes.subspan(received);
    const cmsghdr* rights = CMSG_FIRSTHDR(&header);
    if (descriptors == nullptr || rights == nullptr || rights->cmsg_type != SCM_RIGHTS) continue;
    for (size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
      int number = 0;
      std::memcpy(&number, CMSG_DATA(rights) + at, sizeof(int));
      descriptors->emplace_back(number);
    }
  }
  return true;
}

}  // namespace

std::optional<std::string> SocketPathOf(std::string_view address) {
  for (const std::string_view scheme : {"unix://", "unix:"}) {
    if (address.starts_with(scheme)) return std::string(address.substr(scheme.size()));
  }
  return std::nullopt;
}

std::optional<std::string> UserFolder(const char* xdg_variable) {
  for (const auto& [variable, below] : {std::pair{xdg_variable, ""}, {"HOME", "/.cache"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder != '\0') return std::string(folder) + below + "/kiln";
  }
  return std::nullopt;
}

std::optional<std::string> UserSocketPath() {
  const std::optional<std::string> folder = UserFolder("XDG_RUNTIME_DIR");
  return folder ? std::optional(*folder + "/kiln.sock") : std::nullopt;
}

std::optional<sockaddr_un> SocketAddress(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof(address.sun_path)) {
    errno = path.empty() ? ENOENT : ENAMETOOLONG;
    return std::nullopt;
  }
  std::ranges::copy(path, address.sun_path);
  return address;
}

Descriptor Connect(const std::string& path) {
  const auto address = SocketAddress(path);
  if (!address) return Descriptor();
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!connection ||
      TEMP_FAILURE_RETRY(connect(connection.get(), reinterpret_cast<const sockaddr*>(&*address),
                                 sizeof(*address))) != 0) {
    return Descriptor();
  }
  return connection;
}

bool SendPreface(int socket) {
  std::array pieces = {Piece(kPreface.data(), kPreface.size())};
  return Send(socket, pieces, {});
}

bool ReceivePreface(int socket) {
  std::string preface(kPreface.size(), '\0');
  return Receive(socket, preface) && preface == kPreface;
}

bool SendFrame(int socket, std::string_view head, std::span<const std::span<const std::byte>> tail,
               std::span<const int> descriptors) {
  auto length = static_cast<uint32_t>(head.size());
  std::vector pieces = {Piece(&length, sizeof(length)), Piece(head.data(), head.size())};
  for (const auto& piece : tail) {
    length += piece.size();
    pieces.push_back(Piece(piece.data(), piece.size()));
  }
  return Send(socket, pieces, descriptors);
}

bool ReceiveFrame(int socket, std::string& message, std::vector<Descriptor>& descriptors,
                  const MayHold& may_hold) {
  descriptors.clear();
  uint32_t length = 0;
  if (!Receive(socket, {reinterpret_cast<char*>(&length), sizeof(length)}, &descriptors) ||
      length > kMaxMessageBytes || (length > kFreeMessageBytes && may_hold && !may_hold(length))) {
    return false;
  }
  // Memory follows the bytes that arrive, not the length that is claimed.
  constexpr size_t kStep = size_t{1} << 20;
  for (message.clear(); message.size() < length;) {
    const size_t have = message.size();
    message.resize(std::min<size_t>(length, have + kStep));
    if (!Receive(socket, std::span(message).subspan(have))) return false;
  }
  return true;
}

bool HasHungUp(int socket) {
  pollfd state{.fd = socket, .events = POLLRDHUP};
  return poll(&state, 1, 0) > 0;
}

}  // namespace kiln::local
