#pragma once

#include "server/schedule/station.h"

namespace kiln::schedule {

// Keeps the worker's queue fed from `tasks`, a turn at a time, until they are closed.
void RunComputeWorker(Station& station, FairQueue<std::shared_ptr<ComputeTask>>& tasks,
                      Worker& worker);

}  // namespace kiln::schedule
