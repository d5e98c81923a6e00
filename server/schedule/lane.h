// Small jobs on host memory. A launch costs more than such a job, so all that wait go in together.
#pragma once

#include <cstdint>

#include "server/schedule/job_operation.h"

namespace kiln::schedule {

inline constexpr int64_t kMailboxBytes = int64_t{1} << 20;

bool FitsLane(const JobOperation& job);
// The job's cost, for fair shares.
double LaneSeconds(const JobOperation& job);

// Runs jobs until their queue is closed.
void RunLane(Station& station, FairQueue<std::shared_ptr<JobOperation>>& jobs, Worker& worker,
             const runtime::Queue::Mailbox& mailbox);

}  // namespace kiln::schedule
