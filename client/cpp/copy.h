// Copies of host memory, on several threads where that pays.
#pragma once

#include <cstddef>

#include "kiln/v1/job.pb.h"

namespace kiln::client {

void Copy(std::byte* to, const std::byte* from, size_t bytes);
// Both pointers are to the first run.
void CopyRuns(std::byte* to, const std::byte* from, const v1::Runs& runs);

}  // namespace kiln::client
