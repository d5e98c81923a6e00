// Rewrites a problem so that host operands with gaps travel without them.
#pragma once

#include <optional>
#include <vector>

#include "client/host/lines.h"
#include "kiln/job.h"
#include "kiln/problem.h"
#include "kiln/v1/job.pb.h"

namespace kiln::client {

struct Compaction {
  Problem problem;
  // For each operand: the caller's array, if the problem now takes its dense form.
  std::vector<std::optional<host::StridedArray>> packed;
};

// `uses` describes the job with every offset at `described_offset`, and the operands are known to
// hold what it touches. Nothing if packing would not pay, or if an output may overlap anything:
// that is for the daemon to allow or refuse.
std::optional<Compaction> Compact(const Problem& problem, const std::vector<ArrayRef>& operands,
                                  int64_t batch, const v1::Description& uses,
                                  int64_t described_offset);

}  // namespace kiln::client
