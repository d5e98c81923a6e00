// Runs a job on host memory a slice of its batch at a time, so it may exceed the device's memory.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "server/schedule/job_operation.h"

namespace kiln::schedule {

int64_t HostSliceItems(const JobOperation& job, const DeviceSpec& device);

// Uploads, computes and downloads these items, and waits for that.
absl::Status RunHostSlice(JobOperation& job, Range items, Station& station, Worker& worker);

// Null for an empty list. The block is appended to `held`.
absl::StatusOr<const runtime::Block*> UploadOffsets(
    std::span<const int64_t> offsets, runtime::Device& device, runtime::Queue& queue,
    std::vector<std::shared_ptr<runtime::Block>>& held);

}  // namespace kiln::schedule
