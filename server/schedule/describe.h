// Tells what a job would do, without its memory.
#pragma once

#include "server/schedule/facilities.h"
#include "server/schedule/job.h"
#include "server/schedule/tenant.h"

namespace kiln::schedule {

// See Session::Describe.
absl::StatusOr<JobDescription> DescribeJob(Facilities& facilities, Tenant& tenant, const Job& job,
                                           int device, bool bake);

}  // namespace kiln::schedule
