#include "server/runtime/memory_pool.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/core/types.h"
#include "server/runtime/opencl.h"

namespace kiln::runtime {
namespace {

// Sixteen sizes to an octave: near misses share blocks, and under 7% is wasted.
int64_t SizeClass(int64_t bytes) {
  constexpr int64_t kSmallestStep = 256;
  const auto octave = static_cast<int64_t>(std::bit_floor<uint64_t>(bytes));
  return RoundUp(std::max<int64_t>(bytes, 1), std::max(octave / 16, kSmallestStep));
}

}  // namespace

MemoryPool::MemoryPool(const Context& context, const DeviceSpec& spec)
    : context_(context), spec_(spec) {}

MemoryPool::~MemoryPool() = default;

absl::StatusOr<std::shared_ptr<Block>> MemoryPool::Take(int64_t bytes) {
  // NVIDIA's driver accepts more than it reports, and then misbehaves.
  if (bytes > spec_.max_allocation_bytes) {
    return absl::ResourceExhaustedError(
        fmt::format("bytes: {} is above the largest allocation on {}, {}", bytes, spec_.name,
                    spec_.max_allocation_bytes));
  }
  const int64_t size = std::min(SizeClass(bytes), spec_.max_allocation_bytes);
  std::vector<Unused> released;
  std::unique_lock lock(mutex_);
  if (const auto [first, last] = unused_.equal_range(size); first != last) {
    used_bytes_ += size;
    // The newest, so that a surplus ages and is trimmed.
    return Lend(std::move(unused_.extract(std::prev(last)).mapped().block));
  }
  if (used_bytes_ + size > spec_.global_bytes) {
    return absl::ResourceExhaustedError(
        fmt::format("bytes: {} do not fit on {}, where {} of {} are in use", bytes, spec_.name,
                    used_bytes_, spec_.global_bytes));
  }
  // The driver and other programs need memory too, and a lazy allocation fails only at its first
  // use.
  while (!unused_.empty() && allocated_bytes_ + size > spec_.global_bytes / 2) {
    allocated_bytes_ -= unused_.rbegin()->first;
    released.push_back(std::move(unused_.extract(std::prev(unused_.end())).mapped()));
  }
  allocated_bytes_ += size;
  used_bytes_ += size;
  lock.unlock();
  released.clear();

  cl_int code = CL_SUCCESS;
  const cl::Buffer buffer(context_.context, CL_MEM_READ_WRITE, size, nullptr, &code);
  if (code == CL_SUCCESS) return Lend(std::make_unique<Block>(Block{buffer, size}));
  lock.lock();
  allocated_bytes_ -= size;
  used_bytes_ -= size;
  return ToStatus(code, "allocating");
}

std::shared_ptr<Block> MemoryPool::Lend(std::unique_ptr<Block> block) {
  return {block.release(), [this](Block* returned) {
            const std::lock_guard lock(mutex_);
            used_bytes_ -= returned->bytes;
            unused_.emplace(returned->bytes, Unused{std::unique_ptr<Block>(returned),
                                                    std::chrono::steady_clock::now()});
          }};
}

void MemoryPool::Trim(std::chrono::steady_clock::duration unused_for) {
  const auto before = std::chrono::steady_clock::now() - unused_for;
  std::vector<Unused> released;
  const std::lock_guard lock(mutex_);
  for (auto entry = unused_.begin(); entry != unused_.end();) {
    if (entry->second.since > before) {
      ++entry;
      continue;
    }
    allocated_bytes_ -= entry->first;
    released.push_back(std::move(unused_.extract(entry++).mapped()));
  }
}

int64_t MemoryPool::allocated_bytes() const {
  const std::lock_guard lock(mutex_);
  return allocated_bytes_;
}

int64_t MemoryPool::used_bytes() const {
  const std::lock_guard lock(mutex_);
  return used_bytes_;
}

}  // namespace kiln::runtime
