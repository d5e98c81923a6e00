#include "server/service/block_pool.h"

#include <algorithm>
#include <bit>
#include <condition_variable>
#include <utility>

#include "kernels/core/types.h"
#include "proto/local/memory.h"

namespace kiln::service {
namespace {

constexpr std::chrono::seconds kIdleBlockLife{5};
// Pinning a larger block for one job would cost more than it saves.
constexpr int64_t kLargestBlock = int64_t{128} << 20;

}  // namespace

BlockPool::BlockPool(int64_t capacity_bytes, Pin pin)
    : capacity_bytes_(capacity_bytes),
      pin_(std::move(pin)),
      trimmer_([this](const std::stop_token& stop) { TrimUntil(stop); }) {}

std::list<BlockPool::Block> BlockPool::Reserve(int64_t bytes, const std::string& tenant) {
  const auto fits = [&](const Block& block) { return std::ssize(block.memory.bytes) == bytes; };
  std::list<Block> taken;
  const std::lock_guard lock(mutex_);
  auto found = std::ranges::find_if(idle_, [&](const Block& block) {
    return fits(block) && block.taker == std::this_thread::get_id();
  });
  if (found == idle_.end()) {
    found = std::ranges::find_if(
        idle_, [&](const Block& block) { return fits(block) && block.tenant == tenant; });
  }
  if (found == idle_.end()) found = std::ranges::find_if(idle_, fits);
  if (found != idle_.end()) {
    taken.splice(taken.begin(), idle_, found);
  } else if (bytes_ + bytes <= capacity_bytes_) {
    bytes_ += bytes;
    taken.push_back({.tenant = tenant});
  }
  return taken;
}

std::optional<schedule::HostMemory> BlockPool::Take(int64_t bytes, const std::string& tenant) {
  if (bytes > kLargestBlock) return std::nullopt;
  // Four sizes to an octave.
  const int64_t size =
      RoundUp(bytes, std::max<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4, 1));
  std::list<Block> taken = Reserve(size, tenant);
  if (taken.empty()) return std::nullopt;
  Block& block = taken.front();
  if (block.memory.bytes.empty()) {
    const auto mapping = std::make_shared<local::Mapping>(local::Mapping::Private(size));
    if (!*mapping) {
      const std::lock_guard lock(mutex_);
      bytes_ -= size;
      return std::nullopt;
    }
    block.memory = {mapping->bytes(), pin_({mapping->bytes(), mapping})};
  }
  if (std::exchange(block.tenant, tenant) != tenant)
    std::ranges::fill(block.memory.bytes, std::byte{});
  block.taker = std::this_thread::get_id();
  const std::span<std::byte> lent = block.memory.bytes.first(bytes);
  auto give_back = [this, taken = std::move(taken)](const void*) mutable {
    taken.front().returned = Clock::now();
    const std::lock_guard lock(mutex_);
    idle_.splice(idle_.begin(), taken);
  };
  return schedule::HostMemory{lent, {lent.data(), std::move(give_back)}};
}

void BlockPool::TrimUntil(const std::stop_token& stop) {
  std::condition_variable_any sleeper;
  while (!stop.stop_requested()) {
    // Unpinning is slow, so these go after the lock.
    std::list<Block> stale;
    std::unique_lock lock(mutex_);
    sleeper.wait_for(lock, stop, kIdleBlockLife, [] { return false; });
    while (!idle_.empty() && idle_.back().returned + kIdleBlockLife <= Clock::now()) {
      bytes_ -= std::ssize(idle_.back().memory.bytes);
      stale.splice(stale.end(), idle_, std::prev(idle_.end()));
    }
  }
}

}  // namespace kiln::service
