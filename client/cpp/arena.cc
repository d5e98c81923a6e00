#include "client/cpp/arena.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "client/cpp/fork.h"
#include "kiln/error.h"

namespace kiln::client {
namespace {

using namespace std::chrono_literals;

constexpr size_t kSmallestSegment = size_t{256} << 10;
constexpr size_t kLargestSharedSegment = size_t{32} << 20;

size_t RoundUp(size_t value, size_t step) { return (value + step - 1) / step * step; }

Error NoMemory(size_t bytes, const char* reason) {
  return {Code::kResourceExhausted,
          fmt::format("cannot allocate {} bytes of shared memory: {}", bytes, reason)};
}

}  // namespace

Segment::Segment(size_t bytes, bool for_children) : memfd_(local::CreateSealedMemory(bytes)) {
  if (memfd_) mapping_ = local::Mapping::Shared(memfd_.get(), bytes);
  if (!mapping_) throw NoMemory(bytes, std::strerror(errno));
  if (!for_children) madvise(mapping_.bytes().data(), bytes, MADV_DONTFORK);
  free_[0] = bytes;
}

Segment::~Segment() {
  if (detach) detach();
}

std::optional<size_t> Segment::Take(size_t size) {
  const std::lock_guard lock(mutex_);
  const auto hole =
      std::ranges::find_if(free_, [&](const auto& entry) { return entry.second >= size; });
  if (hole == free_.end()) return std::nullopt;
  const size_t offset = hole->first;
  auto rest = free_.extract(hole);
  rest.key() += size;
  if ((rest.mapped() -= size) > 0) free_.insert(std::move(rest));
  taken_ += size;
  idle_since_.reset();
  return offset;
}

void Segment::Give(size_t offset, size_t size) {
  const std::lock_guard lock(mutex_);
  if ((taken_ -= size) == 0) idle_since_ = std::chrono::steady_clock::now();
  if (const auto next = free_.extract(offset + size)) size += next.mapped();
  if (auto before = free_.lower_bound(offset); before != free_.begin()) {
    if (--before; before->first + before->second == offset) {
      before->second += size;
      return;
    }
  }
  free_[offset] = size;
}

std::optional<std::chrono::steady_clock::time_point> Segment::IdleSince() {
  const std::lock_guard lock(mutex_);
  return idle_since_;
}

void Arena::DropIdle(std::chrono::seconds idle, size_t larger_than, Segments& dropped) {
  std::erase_if(kept_, [&](const std::shared_ptr<Segment>& segment) {
    const auto since = segment->bytes().size() > larger_than ? segment->IdleSince() : std::nullopt;
    if (!since || std::chrono::steady_clock::now() - *since < idle) return false;
    dropped.push_back(segment);
    return true;
  });
}

std::shared_ptr<Block> Arena::Allocate(size_t bytes) {
  // These are detached after the lock is released.
  Segments dropped;
  const std::lock_guard lock(mutex_);
  size_t kept_bytes = 0;
  for (const auto& segment : kept_) {
    kept_bytes += segment->bytes().size();
    if (bytes > segment->bytes().size()) continue;
    const size_t size = RoundUp(std::max<size_t>(bytes, 1), kAlignment);
    if (const auto offset = segment->Take(size)) {
      auto block = MakeProcessLocal<Block>(segment, *offset, size, false);
      DropIdle(5s, kLargestSharedSegment, dropped);
      return block;
    }
  }

  // A memfd of any size can be made, and the process would be killed as it fills it.
  struct sysinfo host {};
  sysinfo(&host);
  if (bytes / host.mem_unit > host.totalram) throw NoMemory(bytes, "the host has less");
  DropIdle(0s, 0, dropped);
  std::erase_if(by_address_, [](const auto& entry) { return entry.second.expired(); });
  const size_t usual = std::clamp(kept_bytes, kSmallestSegment, kLargestSharedSegment);
  const auto segment = MakeProcessLocal<Segment>(RoundUp(std::max(bytes, usual), kSmallestSegment),
                                                 options_.for_children);
  by_address_[segment->bytes().data()] = segment;
  const auto size_of = [](const auto& kept) { return kept->bytes().size(); };
  if (size_of(segment) <=
      std::max(options_.kept_bytes, bytes < usual ? usual + kSmallestSegment : 0)) {
    kept_.insert(std::ranges::upper_bound(kept_, size_of(segment), {}, size_of), segment);
  }
  const size_t size = RoundUp(std::max<size_t>(bytes, 1), kAlignment);
  return MakeProcessLocal<Block>(segment, *segment->Take(size), size, true);
}

std::shared_ptr<Segment> Arena::Find(std::span<const std::byte> bytes) {
  std::shared_ptr<Segment> segment;
  const std::lock_guard lock(mutex_);
  if (const auto entry = by_address_.lower_bound(bytes.data()); entry != by_address_.end()) {
    segment = entry->second.lock();
  }
  if (!segment || bytes.data() + bytes.size() > segment->bytes().data() + segment->bytes().size())
    return nullptr;
  return segment;
}

}  // namespace kiln::client
