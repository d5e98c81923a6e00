// Copies of host memory, on several threads where that pays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "kiln/v1/job.pb.h"

namespace kiln::client {

// How many threads are worth starting to move this much.
size_t ThreadsFor(size_t bytes);
// Calls `work` with 0 on this thread, and with 1 to count - 1 on others. Rethrows the first error.
void RunOnThreads(size_t count, const std::function<void(size_t)>& work);

void Copy(std::byte* to, const std::byte* from, size_t bytes);
// Both pointers are to the first run.
void CopyRuns(std::byte* to, const std::byte* from, const v1::Runs& runs);

}  // namespace kiln::client
