// Tells that a small job is done from its results themselves, which is sooner than the driver can,
// and leaves the driver free for the next launch. The outputs start as blanks that the kernel
// overwrites. A result that looks like a blank only makes its job wait for the driver.
#pragma once

#include <cstddef>
#include <span>

#include "server/schedule/job_operation.h"

namespace kiln::schedule {

// Whether the job stores nothing but final values in its outputs, fills them, and is small enough
// to gain.
bool CanWatchArrival(const JobOperation& job);

void Blank(std::span<std::byte> image);
// `image` holds one or more elements of `type`.
bool HasArrived(std::span<const std::byte> image, Type type);

}  // namespace kiln::schedule
