// Requests and completions in shared memory, with no system call while both sides are awake.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proto/local/socket.h"
#include "proto/local/spin.h"

namespace kiln::local {

// Also the most requests that a client may have in flight.
inline constexpr uint32_t kRingSlots = 256;

// It starts as zeros. Slot number n, counted from 0, is ready once its `sequence` is n + 1.
struct RingMemory {
  // A serialized Request, or a piece of one.
  struct alignas(64) RequestSlot {
    std::atomic<uint32_t> sequence;
    std::atomic<uint16_t> size;
    std::atomic<uint16_t> more;
    std::array<char, 248> bytes;
  };
  struct alignas(64) CompletionSlot {
    std::atomic<uint32_t> sequence;
    uint8_t code;
    uint8_t draining;
    uint16_t size;
    uint64_t id;
    std::array<char, 496> message;
  };

  // The client must write to the eventfd to be heard.
  alignas(64) std::atomic<uint32_t> daemon_asleep;
  // A futex, which the daemon clears and wakes.
  alignas(64) std::atomic<uint32_t> client_asleep;
  alignas(64) std::atomic<uint32_t> slots_taken;
  std::array<RequestSlot, kRingSlots> requests;
  std::array<CompletionSlot, kRingSlots> completions;
};

struct Completion {
  uint64_t id = 0;
  // A gRPC status code.
  uint8_t code = 0;
  bool draining = false;
  std::string_view message;
};

// The daemon's end. It trusts nothing in the memory, and keeps its own positions.
class RingServer {
 public:
  // `may_hold` hears 0 when a long request is let go.
  explicit RingServer(RingMemory& memory, MayHold may_hold = {})
      : memory_(memory), may_hold_(std::move(may_hold)) {}

  // A private copy of the next whole request, valid until the next call. Each needs one Complete.
  // It does a bounded amount of work, and sets `busy` if it did any. For one thread at a time.
  std::optional<std::string_view> Take(bool& busy);
  // Whether Take has work. For the same thread.
  bool HasWork() const;
  // Requests that are taken and not complete. For the same thread.
  uint32_t Unanswered() const { return requests_ - completed_.load(std::memory_order_relaxed); }
  void SetAsleep(bool asleep) { memory_.daemon_asleep = asleep; }
  // The client broke the rules, and nothing more is taken.
  bool broken() const { return broken_; }

  // For any thread. It never blocks.
  void Complete(const Completion& completion);

 private:
  bool MakeRoom(size_t bytes);

  RingMemory& memory_;
  const MayHold may_hold_;
  size_t allowed_ = kFreeMessageBytes;
  uint32_t taken_ = 0;
  uint32_t requests_ = 0;
  std::string message_;
  bool whole_ = false;
  bool broken_ = false;
  alignas(64) std::atomic<uint32_t> completed_ = 0;
};

// The client's end. One thread at a time may write, and one may read.
class RingClient {
 public:
  RingClient(RingMemory& memory, int doorbell) : memory_(memory), doorbell_(doorbell) {}

  // Writes as much as there is room for, and returns the rest, which must be written next.
  std::string_view Write(std::string_view request);
  // Where a request of this size would end, if it were written next.
  uint32_t PositionAfter(size_t bytes) const;
  // Whether the daemon has taken all that comes before a position.
  bool WasTaken(uint32_t position) const;

  // Its message lasts until another request is written.
  std::optional<Completion> Read();
  // Returns when Read has something, or after about this long. It spins, then sleeps.
  bool Await(std::chrono::nanoseconds time);

 private:
  bool CanRead() const;

  RingMemory& memory_;
  const int doorbell_;
  uint32_t written_ = 0;
  uint32_t known_taken_ = 0;
  uint32_t read_ = 0;
  Spinner spinner_;
};

}  // namespace kiln::local
