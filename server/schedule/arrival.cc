#include "server/schedule/arrival.h"

#include <atomic>
#include <cstring>

#include "kernels/core/types.h"
#include "server/schedule/write_back.h"

namespace kiln::schedule {
namespace {

// Beyond this, blanking and reading the outputs takes longer than the driver's wait.
constexpr int64_t kMostWatchedBytes = 32 << 10;
// A NaN that no arithmetic gives, as f16, f32 and f64.
constexpr uint64_t kBlank = 0x7ff5'7ff5'7ff5'7ff5;

using Block = uint64_t __attribute__((vector_size(16)));
using Halves = uint16_t __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));

template <typename Lanes>
bool HasBlank(std::span<const std::byte> image) {
  const auto blanks = reinterpret_cast<Lanes>(Block{kBlank, kBlank});
  const auto find = [&](size_t at, size_t bytes) {
    Lanes values{};
    std::memcpy(&values, &image[at], bytes);
    return reinterpret_cast<Block>(values == blanks);
  };
  // The end tends to come last, and polling it disturbs the device's writes least.
  const size_t tail = (image.size() - 1) / sizeof(Block) * sizeof(Block);
  Block found = find(tail, image.size() - tail);
  if ((found[0] | found[1]) != 0) return true;
  for (size_t at = 0; at < tail; at += sizeof(Block)) found |= find(at, sizeof(Block));
  return (found[0] | found[1]) != 0;
}

}  // namespace

bool CanWatchArrival(const JobOperation& job) {
  const Recipe& recipe = job.executable().recipe;
  if (recipe.launches.size() != 1 || !recipe.scratch.empty()) return false;
  int64_t bytes = 0;
  for (size_t i = 0; i < job.slots().size(); ++i) {
    const Slot& slot = job.slots()[i];
    if (!slot.written) continue;
    if (!slot.overwritten || !WritesEveryByte(slot, job.job().batch)) return false;
    bytes += job.touched(i).size();
  }
  return bytes > 0 && bytes <= kMostWatchedBytes;
}

void Blank(std::span<std::byte> image) {
  const Block blanks = {kBlank, kBlank};
  size_t at = 0;
  for (; at + sizeof blanks <= image.size(); at += sizeof blanks) {
    std::memcpy(&image[at], &blanks, sizeof blanks);
  }
  std::memcpy(image.data() + at, &blanks, image.size() - at);
}

bool HasArrived(std::span<const std::byte> image, Type type) {
  const bool blank = SizeOf(RealOf(type)) == 2 ? HasBlank<Halves>(image) : HasBlank<Words>(image);
  std::atomic_thread_fence(std::memory_order_acquire);
  return !blank;
}

}  // namespace kiln::schedule
