#include "server/schedule/write_back.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>

#include "kernels/core/types.h"

namespace kiln::schedule {
namespace {

// The axes count bytes, and the last one is a contiguous run.
void CopyRuns(std::span<const Axis> axes, const std::byte* from, std::byte* to) {
  const Axis& outer = axes.front();
  if (axes.size() == 1) {
    std::memcpy(to, from, outer.extent);
    return;
  }
  for (int64_t i = 0; i < outer.extent; ++i) {
    CopyRuns(axes.subspan(1), from + i * outer.stride, to + i * outer.stride);
  }
}

}  // namespace

bool IsRead(const Slot& slot) {
  return std::ranges::any_of(slot.views,
                             [](const View& view) { return view.access != Access::kWrite; });
}

Layout RunsOf(const View& view, const Slot& slot, int64_t batch) {
  Layout runs = BytesOf(view, slot, batch);
  runs.offset = runs.Footprint().begin;
  for (Axis& axis : runs.axes) axis.stride = std::abs(axis.stride);
  std::ranges::sort(runs.axes, std::greater(), &Axis::stride);
  runs.axes.push_back({SizeOf(view.type), 1});
  const std::array<Layout*, 1> merged = {&runs};
  MergeAxes(merged);
  return runs;
}

bool WritesEveryByte(const Slot& slot, int64_t batch) {
  if (batch > 1 && std::abs(slot.distance_bytes) != slot.item_bytes.size()) return false;
  // An output never overlaps itself, so it is dense if the sizes agree.
  return slot.overwritten || std::ranges::any_of(slot.views, [&](const View& view) {
           return view.access != Access::kRead &&
                  view.layout.Count() * SizeOf(view.type) == slot.item_bytes.size();
         });
}

void WriteBack(const Slot& slot, const Binding& binding, int64_t batch, Range touched,
               const std::byte* image, std::byte* host) {
  if (WritesEveryByte(slot, batch)) {
    std::memcpy(host + touched.begin, image, touched.size());
    return;
  }
  for (const View& view : slot.views) {
    if (view.access == Access::kRead) continue;
    const Layout runs = RunsOf(view, slot, batch);
    for (int64_t item = 0; item < (slot.listed ? batch : 1); ++item) {
      const int64_t offset = binding.offset + (slot.listed ? binding.offsets[item] : 0);
      const int64_t first = offset * SizeOf(slot.type) + runs.offset;
      CopyRuns(runs.axes, image + (first - touched.begin), host + first);
    }
  }
}

}  // namespace kiln::schedule
