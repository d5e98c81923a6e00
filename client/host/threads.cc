#include "client/host/threads.h"

#include <sched.h>

#include <future>
#include <vector>

namespace kiln::host {

// Threads are started for each copy, as a pool would not survive a fork.
size_t ThreadsFor(size_t bytes) {
  constexpr size_t kBytesPerThread = size_t{1} << 20;
  constexpr size_t kMaxThreads = 12;
  cpu_set_t cores;
  if (bytes < 2 * kBytesPerThread || sched_getaffinity(0, sizeof(cores), &cores) != 0) return 1;
  return std::min({bytes / kBytesPerThread, static_cast<size_t>(CPU_COUNT(&cores)), kMaxThreads});
}

void RunOnThreads(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < count; ++i) {
    // This policy runs it in get() if no thread can be started.
    others.push_back(std::async(std::launch::async | std::launch::deferred, std::cref(work), i));
  }
  work(0);
  for (auto& other : others) other.get();
}

}  // namespace kiln::host
