#include "server/service/inline_data.h"

#include "kernels/core/limits.h"
#include "kernels/core/status.h"
#include "kernels/core/types.h"
#include "proto/local/memory.h"

namespace kiln::service {
namespace {

using schedule::HostMemory;

constexpr int64_t kRegionAlignment = 256;
constexpr int64_t kLargestRegion = kMaxElements * 16;
// From here on memory is mapped, and so costs nothing until its data arrives.
constexpr int64_t kMappedBytes = int64_t{256} << 10;
constexpr int64_t kBlockBytes = wire::kChunkBytes;
constexpr int kMaxBlocks = 8;

struct Storage {
  Ledger::Claim claim;
  local::Mapping mapping;
  std::vector<std::byte> heap;
};

absl::Status CheckSize(std::string_view field, int64_t bytes) {
  if (bytes >= 0 && bytes <= kLargestRegion) return absl::OkStatus();
  return Invalid(field, "{} is not a possible size", bytes);
}

}  // namespace

absl::StatusOr<HostMemory> InlineAllocator::Zeros(int64_t bytes, const Workspace& workspace) {
  auto storage = std::make_shared<Storage>();
  KILN_ASSIGN_OR_RETURN(storage->claim, backend_.inline_bytes.Take(workspace.tenant(), bytes));
  if (bytes < kMappedBytes) {
    storage->heap.resize(bytes);
    return HostMemory{storage->heap, std::move(storage)};
  }
  storage->mapping = local::Mapping::Private(bytes);
  if (!storage->mapping) {
    return absl::ResourceExhaustedError(fmt::format("inline bytes: cannot allocate {}", bytes));
  }
  return HostMemory{storage->mapping.bytes(), std::move(storage)};
}

absl::StatusOr<HostMemory> InlineAllocator::ForTransfer(int64_t bytes, Workspace& workspace) {
  if (bytes < kMappedBytes || bytes > kBlockBytes) return Zeros(bytes, workspace);
  if (!pool_) pool_ = std::make_shared<Pool>();
  HostMemory block;
  if (const std::lock_guard lock(pool_->mutex); !pool_->idle.empty()) {
    block = std::move(pool_->idle.back());
    pool_->idle.pop_back();
  }
  if (!block.owner) {
    if (pool_->blocks == kMaxBlocks) return Zeros(bytes, workspace);
    KILN_ASSIGN_OR_RETURN(block, Zeros(kBlockBytes, workspace));
    // Past the tenant's quota the block is only slower.
    if (auto pinned = workspace.session().Pin(block); pinned.ok()) block.owner = *std::move(pinned);
    ++pool_->blocks;
  }
  return HostMemory{block.bytes.first(bytes),
                    {block.bytes.data(), [pool = pool_, block](const void*) {
                       const std::lock_guard lock(pool->mutex);
                       pool->idle.push_back(block);
                     }}};
}

absl::StatusOr<InlineData> InlineAllocator::Allocate(const v1::Request& request,
                                                     Workspace& workspace) {
  InlineData data;
  const auto add = [&](const HostMemory& region, bool input, bool output) {
    data.regions.push_back(region);
    data.owner = region.owner;
    if (input) data.input.Add(region.bytes);
    if (output) data.output.push_back(region.bytes);
  };

  if (request.has_upload() || request.has_download()) {
    const v1::Transfer& transfer = request.has_upload() ? request.upload() : request.download();
    if (transfer.has_host()) return data;
    KILN_RETURN_IF_ERROR(CheckSize("bytes", data.bytes = transfer.bytes()));
    KILN_ASSIGN_OR_RETURN(const HostMemory memory, ForTransfer(data.bytes, workspace));
    add(memory, request.has_upload(), request.has_download());
    return data;
  }

  const auto& regions = request.job().regions();
  if (regions.empty()) return data;
  if (regions.size() > kMaxOperands) {
    return Invalid("regions", "has {} entries; the limit is {}", regions.size(), kMaxOperands);
  }
  for (const v1::InlineRegion& region : regions) {
    KILN_RETURN_IF_ERROR(CheckSize("regions.bytes", region.bytes()));
    data.bytes += RoundUp(region.bytes(), kRegionAlignment);
  }
  KILN_ASSIGN_OR_RETURN(HostMemory rest, Zeros(data.bytes, workspace));
  for (const v1::InlineRegion& region : regions) {
    add({rest.bytes.first(region.bytes()), rest.owner}, region.input(), region.output());
    rest.bytes = rest.bytes.subspan(RoundUp(region.bytes(), kRegionAlignment));
  }
  return data;
}

}  // namespace kiln::service
