// Keeps a forked child away from its parent's connections.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace kiln::client {

// Changes in the child of each fork.
uint64_t Generation();
// No thread holds it in a new child.
std::mutex& ForkMutex();
// A child that kept the socket open would keep its parent's session alive.
void CloseInChildren(int socket, bool close);

// A child never destroys the object: its locks may be held, and its connections are the parent's.
template <typename T, typename... Args>
std::shared_ptr<T> MakeProcessLocal(Args&&... args) {
  return std::shared_ptr<T>(new T(std::forward<Args>(args)...), [born = Generation()](T* object) {
    if (born == Generation()) delete object;
  });
}

}  // namespace kiln::client
