// Messages and descriptors on a Unix socket, without gRPC.
#pragma once

#include <sys/un.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/local/memory.h"

namespace kiln::local {

// Each side sends this first. A frame is then a 32-bit little-endian length and a message.
inline constexpr std::string_view kPreface = "KILN/1\r\n";
// The largest message on any transport.
inline constexpr size_t kMaxMessageBytes = size_t{32} << 20;
inline constexpr size_t kMaxDescriptors = 2;

// Asked before more than kFreeMessageBytes of one message are held.
using MayHold = std::function<bool(size_t bytes)>;
inline constexpr size_t kFreeMessageBytes = size_t{64} << 10;

// The path in "unix:PATH" or "unix://PATH".
std::optional<std::string> SocketPathOf(std::string_view address);
// `kiln` in the folder that the variable names, or else in ~/.cache.
std::optional<std::string> UserFolder(const char* xdg_variable);
// Where this user's daemon listens by default, if the environment names a folder for it.
std::optional<std::string> UserSocketPath();

// These set errno when they fail.
std::optional<sockaddr_un> SocketAddress(const std::string& path);
Descriptor Connect(const std::string& path);

// These block, and return false once the connection is of no more use.
bool SendPreface(int socket);
bool ReceivePreface(int socket);
// The message is `head` followed by `tail`.
bool SendFrame(int socket, std::string_view head,
               std::span<const std::span<const std::byte>> tail = {},
               std::span<const int> descriptors = {});
bool ReceiveFrame(int socket, std::string& message, std::vector<Descriptor>& descriptors,
                  const MayHold& may_hold = {});

bool HasHungUp(int socket);

}  // namespace kiln::local
