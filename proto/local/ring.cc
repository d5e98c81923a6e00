#include "proto/local/ring.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <utility>

namespace kiln::local {

using namespace std::chrono_literals;

// Each side announces its sleep and then looks again, while the other publishes and then looks for
// a sleeper. Those accesses are sequentially consistent, so that one of the two sees the other.

bool RingServer::HasWork() const {
  return !broken_ && memory_.requests[taken_ % kRingSlots].sequence == taken_ + 1;
}

bool RingServer::MakeRoom(size_t bytes) {
  if (bytes <= allowed_) return true;
  allowed_ *= 2;
  return allowed_ <= kMaxMessageBytes && (!may_hold_ || may_hold_(allowed_));
}

std::optional<std::string_view> RingServer::Take(bool& busy) {
  if (std::exchange(whole_, false)) {
    if (std::exchange(allowed_, kFreeMessageBytes) > kFreeMessageBytes) {
      std::string().swap(message_);
      if (may_hold_) may_hold_(0);
    }
    message_.clear();
  }
  for (uint32_t slots = 0; slots < kRingSlots && HasWork(); ++slots) {
    busy = true;
    const RingMemory::RequestSlot& slot = memory_.requests[taken_ % kRingSlots];
    const size_t size = slot.size.load(std::memory_order_relaxed);
    whole_ = slot.more.load(std::memory_order_relaxed) == 0;
    broken_ =
        size > slot.bytes.size() || !MakeRoom(message_.size() + size) || Unanswered() >= kRingSlots;
    if (broken_) break;
    message_.append(slot.bytes.data(), size);
    memory_.slots_taken.store(++taken_, std::memory_order_release);
    if (whole_) {
      ++requests_;
      return message_;
    }
  }
  return std::nullopt;
}

void RingServer::Complete(const Completion& completion) {
  const uint32_t position = completed_.fetch_add(1, std::memory_order_acq_rel);
  RingMemory::CompletionSlot& slot = memory_.completions[position % kRingSlots];
  slot.id = completion.id;
  slot.code = completion.code;
  slot.draining = completion.draining;
  slot.size = completion.message.copy(slot.message.data(), slot.message.size());
  slot.sequence = position + 1;
  if (memory_.client_asleep != 0 && memory_.client_asleep.exchange(0) != 0) {
    syscall(SYS_futex, &memory_.client_asleep, FUTEX_WAKE, 1);
  }
}

std::string_view RingClient::Write(std::string_view request) {
  while (!request.empty()) {
    if (written_ - known_taken_ >= kRingSlots) {
      known_taken_ = memory_.slots_taken.load(std::memory_order_acquire);
      if (written_ - known_taken_ >= kRingSlots) break;
    }
    RingMemory::RequestSlot& slot = memory_.requests[written_ % kRingSlots];
    const size_t size = request.copy(slot.bytes.data(), slot.bytes.size());
    request.remove_prefix(size);
    slot.size.store(size, std::memory_order_relaxed);
    slot.more.store(!request.empty(), std::memory_order_relaxed);
    slot.sequence = ++written_;
  }
  if (memory_.daemon_asleep != 0 && memory_.daemon_asleep.exchange(0) != 0) {
    eventfd_write(doorbell_, 1);
  }
  return request;
}

uint32_t RingClient::PositionAfter(size_t bytes) const {
  constexpr size_t kSlotBytes = sizeof(RingMemory::RequestSlot::bytes);
  return written_ + (bytes + kSlotBytes - 1) / kSlotBytes;
}

bool RingClient::WasTaken(uint32_t position) const {
  return static_cast<int32_t>(memory_.slots_taken - position) >= 0;
}

bool RingClient::CanRead() const {
  return memory_.completions[read_ % kRingSlots].sequence == read_ + 1;
}

std::optional<Completion> RingClient::Read() {
  if (!CanRead()) return std::nullopt;
  const RingMemory::CompletionSlot& slot = memory_.completions[read_++ % kRingSlots];
  return Completion{slot.id,
                    slot.code,
                    slot.draining != 0,
                    {slot.message.data(), std::min<size_t>(slot.size, slot.message.size())}};
}

bool RingClient::Await(std::chrono::nanoseconds time) {
  const auto ready = [&] { return CanRead(); };
  if (time <= Spinner::kTime) return SpinUntil(time, ready);
  if (ready() || spinner_.Until(ready, std::min(time - Spinner::kTime, kLongSpin))) return true;
  memory_.client_asleep = 1;
  if (!CanRead()) {
    const timespec timeout{time / 1s, (time % 1s).count()};
    syscall(SYS_futex, &memory_.client_asleep, FUTEX_WAIT, 1, &timeout);
  }
  memory_.client_asleep = 0;
  return CanRead();
}

}  // namespace kiln::local
