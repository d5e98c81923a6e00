#include "client/cpp/fork.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <set>

namespace kiln::client {
namespace {

struct State {
  std::mutex mutex;
  std::set<int> sockets;
  std::atomic<uint64_t> generation = 1;
};

// Never destroyed, as clients may be used until the very end of the process.
State& GetState() {
  static State* const state = new State;
  return *state;
}

void StartChild() {
  State& state = GetState();
  ++state.generation;
  for (const int socket : state.sockets) close(socket);
  state.sockets.clear();
  state.mutex.unlock();
}

[[maybe_unused]] const int kRegistered =
    pthread_atfork([] { ForkMutex().lock(); }, [] { ForkMutex().unlock(); }, StartChild);

}  // namespace

uint64_t Generation() { return GetState().generation; }
std::mutex& ForkMutex() { return GetState().mutex; }

void CloseInChildren(int socket, bool close) {
  const std::lock_guard lock(ForkMutex());
  if (close) {
    GetState().sockets.insert(socket);
  } else {
    GetState().sockets.erase(socket);
  }
}

}  // namespace kiln::client
