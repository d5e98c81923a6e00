#include "server/service/inline_data.h"

#include <algorithm>

#include "kernels/core/limits.h"
#include "kernels/core/status.h"
#include "kernels/core/types.h"
#include "proto/local/memory.h"

namespace kiln::service {
namespace {

using schedule::HostMemory;

constexpr int64_t kRegionAlignment = 256;
constexpr int64_t kLargestRegion = kMaxElements * 16;
// Less than this fits the lane, which copies it anyway.
constexpr int64_t kPooledBytes = int64_t{256} << 10;

struct Storage {
  Ledger::Claim claim;
  std::vector<std::byte> heap;
  HostMemory block;
  // It costs nothing until its data arrives.
  local::Mapping mapping;
};

absl::Status CheckSize(std::string_view field, int64_t bytes) {
  if (bytes >= 0 && bytes <= kLargestRegion) return absl::OkStatus();
  return Invalid(field, "{} is not a possible size", bytes);
}

struct Allocation {
  HostMemory memory;
  // Else it holds the tenant's earlier data.
  bool zeroed = true;
};

absl::StatusOr<Allocation> AllocateBytes(Backend& backend, const std::string& tenant,
                                         int64_t bytes) {
  auto storage = std::make_shared<Storage>();
  KILN_ASSIGN_OR_RETURN(storage->claim, backend.inline_bytes.Take(tenant, bytes));
  if (bytes < kPooledBytes) {
    storage->heap.resize(bytes);
    return Allocation{{storage->heap, storage}};
  }
  if (auto block = backend.blocks.Take(bytes, tenant)) {
    storage->block = *std::move(block);
    return Allocation{{storage->block.bytes, storage}, false};
  }
  storage->mapping = local::Mapping::Private(bytes);
  if (!storage->mapping) {
    return absl::ResourceExhaustedError(fmt::format("inline bytes: cannot allocate {}", bytes));
  }
  return Allocation{{storage->mapping.bytes(), storage}};
}

}  // namespace

absl::StatusOr<InlineData> AllocateInline(Backend& backend, const std::string& tenant,
                                          const v1::Request& request) {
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
    KILN_ASSIGN_OR_RETURN(const Allocation all, AllocateBytes(backend, tenant, data.bytes));
    add(all.memory, request.has_upload(), request.has_download());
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
  KILN_ASSIGN_OR_RETURN(const Allocation all, AllocateBytes(backend, tenant, data.bytes));
  std::span<std::byte> rest = all.memory.bytes;
  for (const v1::InlineRegion& region : regions) {
    const std::span<std::byte> bytes = rest.first(region.bytes());
    if (!region.input() && !all.zeroed) std::ranges::fill(bytes, std::byte{});
    add({bytes, all.memory.owner}, region.input(), region.output());
    rest = rest.subspan(RoundUp(region.bytes(), kRegionAlignment));
  }
  return data;
}

}  // namespace kiln::service
