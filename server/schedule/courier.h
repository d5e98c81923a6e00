// Lets a thread that polls for requests also deliver the results of its own small jobs.
#pragma once

namespace kiln::schedule {

// Ends those small jobs of this thread that the device has finished, and says whether more are to
// come. Their data is then copied by the core that already has it. A thread that has called this
// must keep calling it after it has submitted jobs, until it gives false.
bool DeliverSmallJobs();

}  // namespace kiln::schedule
