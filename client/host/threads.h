// Work on host memory, on several threads where that pays.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace kiln::host {

// How many threads are worth starting to move this much.
size_t ThreadsFor(size_t bytes);

// Calls `work` with 0 on this thread, and with 1 to count - 1 on others. Rethrows the first error.
void RunOnThreads(size_t count, const std::function<void(size_t)>& work);

// Calls `work` with the ends of equal parts of 0 to `count`, which together move `bytes`.
template <typename Work>
void Split(size_t count, size_t bytes, const Work& work) {
  const size_t threads = std::min(count, ThreadsFor(bytes));
  if (threads <= 1) return work(0, count);
  RunOnThreads(threads, [&](size_t i) { work(count * i / threads, count * (i + 1) / threads); });
}

}  // namespace kiln::host
