#include "client/cpp/copy.h"

#include <sched.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <vector>

namespace kiln::client {
namespace {

// Calls `work` on equal parts of 0 to `count`.
template <typename Work>
void Split(size_t count, size_t bytes, const Work& work) {
  const size_t threads = std::min(count, ThreadsFor(bytes));
  if (threads <= 1) return work(0, count);
  RunOnThreads(threads, [&](size_t i) { work(count * i / threads, count * (i + 1) / threads); });
}

void CopyAxis(std::byte* to, const std::byte* from, const v1::Runs& runs, int axis, size_t begin,
              size_t end) {
  const size_t stride = runs.strides(axis);
  for (size_t at = begin * stride; at < end * stride; at += stride) {
    if (axis + 1 == runs.counts_size()) {
      std::memcpy(to + at, from + at, runs.bytes());
    } else {
      CopyAxis(to + at, from + at, runs, axis + 1, 0, runs.counts(axis + 1));
    }
  }
}

}  // namespace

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

void Copy(std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes == 0) return;
  Split(bytes, bytes,
        [&](size_t begin, size_t end) { std::memcpy(to + begin, from + begin, end - begin); });
}

void CopyRuns(std::byte* to, const std::byte* from, const v1::Runs& runs) {
  if (runs.counts().empty()) return Copy(to, from, runs.bytes());
  size_t bytes = runs.bytes();
  for (const int64_t count : runs.counts()) bytes *= count;
  Split(runs.counts(0), bytes,
        [&](size_t begin, size_t end) { CopyAxis(to, from, runs, 0, begin, end); });
}

}  // namespace kiln::client
