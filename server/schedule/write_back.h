// Copies an output's own elements to host memory. The gaps between them may belong to another job,
// and on the device they may hold another tenant's data, so they are never copied.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/binding.h"

namespace kiln::schedule {

// Whether kernels read any of the slot.
bool IsRead(const Slot& slot);

// The bytes of an output's strided batch, or of one listed item, in the order of memory. The last
// axis is a contiguous run.
Layout RunsOf(const View& view, const Slot& slot, int64_t batch);

bool WritesEveryByte(const Slot& slot, int64_t batch);

// `image` holds the `touched` bytes of the operand, whose memory starts at `host`.
void WriteBack(const Slot& slot, const Binding& binding, int64_t batch, Range touched,
               const std::byte* image, std::byte* host);

}  // namespace kiln::schedule
