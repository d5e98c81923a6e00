#include "server/service/unix_socket.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "kernels/core/status.h"
#include "proto/local/socket.h"

namespace kiln::service {
namespace {

absl::Status Failure(const std::string& path, std::string_view reason = std::strerror(errno)) {
  return absl::FailedPreconditionError(fmt::format("cannot listen on unix:{}: {}", path, reason));
}

absl::StatusOr<gid_t> GroupId(const std::string& name) {
  if (name.empty()) return static_cast<gid_t>(-1);
  if (gid_t id = 0; absl::SimpleAtoi(name, &id)) return id;
  if (const group* entry = getgrnam(name.c_str())) return entry->gr_gid;
  return Invalid("--socket-group", "there is no group {}", name);
}

absl::Status RemoveStale(const std::string& path) {
  struct stat file {};
  if (lstat(path.c_str(), &file) != 0) return absl::OkStatus();
  if (!S_ISSOCK(file.st_mode)) return Failure(path, "a file that is not a socket is there");
  if (local::Connect(path)) return Failure(path, "it is in use by another program");
  if (errno != ECONNREFUSED || unlink(path.c_str()) != 0) return Failure(path);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<UnixSocket>> UnixSocket::Listen(const std::string& path,
                                                               const std::string& group) {
  KILN_ASSIGN_OR_RETURN(const gid_t group_id, GroupId(group));
  const auto address = local::SocketAddress(path);
  if (!address) return Failure(path);
  std::error_code error;
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path(), error);
  if (error) return Failure(path, error.message());

  // The lock settles a race between two daemons that both find the socket stale.
  std::unique_ptr<UnixSocket> result(new UnixSocket);
  result->lock_ = local::Descriptor(
      open((path + ".lock").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!result->lock_) return Failure(path);
  if (flock(result->lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK ? Failure(path, "it is in use by another daemon") : Failure(path);
  }
  KILN_RETURN_IF_ERROR(RemoveStale(path));

  result->socket_ =
      local::Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int socket = result->descriptor();
  if (bind(socket, reinterpret_cast<const sockaddr*>(&*address), sizeof(*address)) != 0) {
    return Failure(path);
  }
  result->path_ = path;
  // No one can connect before listen, so the mode is right in time.
  if (chown(path.c_str(), -1, group_id) != 0 || chmod(path.c_str(), 0660) != 0 ||
      listen(socket, SOMAXCONN) != 0) {
    return Failure(path);
  }
  return result;
}

UnixSocket::~UnixSocket() {
  if (!path_.empty()) unlink(path_.c_str());
}

}  // namespace kiln::service
