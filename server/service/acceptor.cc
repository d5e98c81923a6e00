#include "server/service/acceptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

#include "proto/local/socket.h"
#include "server/schedule/courier.h"
#include "server/service/local_connection.h"

namespace kiln::service {

Acceptor::Acceptor(Backend& backend, std::vector<std::unique_ptr<UnixSocket>> sockets, int pollers)
    : backend_(backend), sockets_(std::move(sockets)), stop_(eventfd(0, EFD_CLOEXEC)) {
  if (sockets_.empty()) return;
  for (int i = 0; i < pollers; ++i) pollers_.emplace_back(schedule::DeliverSmallJobs);
}

Acceptor::~Acceptor() {
  StopListening();
  std::unique_lock lock(mutex_);
  for (const int socket : connections_) shutdown(socket, SHUT_RDWR);
  ended_.wait(lock, [&] { return connections_.empty(); });
}

void Acceptor::Start(HandOver hand_over) {
  hand_over_ = std::move(hand_over);
  thread_ = std::thread([this] { AcceptUntilStopped(); });
}

void Acceptor::StopListening() {
  eventfd_write(stop_.get(), 1);
  if (thread_.joinable()) thread_.join();
  sockets_.clear();
  const std::lock_guard lock(mutex_);
  hand_over_ = nullptr;
}

void Acceptor::AcceptUntilStopped() {
  std::vector<pollfd> watched = {{.fd = stop_.get(), .events = POLLIN}};
  for (const auto& socket : sockets_)
    watched.push_back({.fd = socket->descriptor(), .events = POLLIN});
  while (true) {
    if (poll(watched.data(), watched.size(), -1) <= 0) continue;
    if (watched[0].revents != 0) return;
    for (const pollfd& socket : watched) {
      if (socket.revents != 0) Accept(socket.fd);
    }
  }
}

void Acceptor::Accept(int listening) {
  local::Descriptor socket(accept4(listening, nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) {
    // Out of descriptors, the client stays in the backlog, and poll would spin.
    if (errno != EAGAIN) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return;
  }
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
  auto claim = backend_.connections.Take(std::to_string(peer.uid), 1);
  if (!claim.ok()) return;

  local::Poller& poller = pollers_[accepted_++ % pollers_.size()];
  const std::lock_guard lock(mutex_);
  try {
    std::thread([this, &poller, uid = peer.uid, number = socket.get(),
                 held = *std::move(claim)]() mutable {
      Serve(number, uid, poller);
      held.reset();
      const std::lock_guard lock(mutex_);
      connections_.erase(number);
      close(number);
      ended_.notify_all();
    }).detach();
    connections_.insert(socket.Release());
  } catch (const std::system_error&) {
    // Out of threads: the client sees its connection close, and tries again.
  }
}

void Acceptor::Serve(int socket, uid_t uid, local::Poller& poller) {
  char first = 0;
  if (TEMP_FAILURE_RETRY(recv(socket, &first, 1, MSG_PEEK)) != 1) return;
  if (first != local::kPreface[0]) return HandToGrpc(socket, uid);
  try {
    ServeLocalConnection(backend_, poller, socket, uid);
  } catch (const std::exception&) {
    // Out of memory or threads, which ends only this connection, as it does a gRPC call.
  }
}

// gRPC names such a peer by its descriptor's number, and a call can outlive its connection. So a
// number that has served one user never serves another.
void Acceptor::HandToGrpc(int socket, uid_t uid) {
  local::Descriptor copy(fcntl(socket, F_DUPFD_CLOEXEC, 0));
  {
    const std::lock_guard lock(users_mutex_);
    while (copy && users_.try_emplace(copy.get(), uid).first->second != uid) {
      copy = local::Descriptor(fcntl(socket, F_DUPFD_CLOEXEC, copy.get() + 1));
    }
  }
  const std::lock_guard lock(mutex_);
  if (hand_over_ && copy && fcntl(copy.get(), F_SETFL, O_NONBLOCK) == 0) hand_over_(copy.Release());
}

std::optional<uid_t> Acceptor::UserOf(int handed_over) {
  const std::lock_guard lock(users_mutex_);
  const auto user = users_.find(handed_over);
  return user == users_.end() ? std::nullopt : std::optional(user->second);
}

}  // namespace kiln::service
