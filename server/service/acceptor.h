// Accepts the clients of Unix sockets, learns their user, and sees which protocol they speak.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "proto/local/poller.h"
#include "server/service/backend.h"
#include "server/service/unix_socket.h"

namespace kiln::service {

class Acceptor {
 public:
  // Takes over a descriptor that speaks gRPC.
  using HandOver = std::function<void(int)>;

  Acceptor(Backend& backend, std::vector<std::unique_ptr<UnixSocket>> sockets, int pollers);
  // Ends all local connections.
  ~Acceptor();

  void Start(HandOver hand_over);
  // Removes the sockets. Nothing is handed over once this returns.
  void StopListening();
  // Thread-safe.
  std::optional<uid_t> UserOf(int handed_over);

 private:
  void AcceptUntilStopped();
  void Accept(int listening);
  void Serve(int socket, uid_t uid, local::Poller& poller);
  void HandToGrpc(int socket, uid_t uid);

  Backend& backend_;
  std::vector<std::unique_ptr<UnixSocket>> sockets_;
  std::deque<local::Poller> pollers_;
  size_t accepted_ = 0;
  local::Descriptor stop_;
  std::thread thread_;

  std::mutex mutex_;
  std::condition_variable ended_;
  HandOver hand_over_;
  std::set<int> connections_;
  std::mutex users_mutex_;
  std::map<int, uid_t> users_;
};

}  // namespace kiln::service
