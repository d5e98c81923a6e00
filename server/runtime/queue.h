// An in-order command queue, and the one executor of recipes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "kernels/core/status.h"
#include "server/runtime/executable.h"

namespace kiln::runtime {

class Device;

// The end of some commands on a queue. An empty one has been reached.
class Marker {
 public:
  bool empty() const { return !event_; }
  bool Reached() const;
  absl::Status Wait() const;

 private:
  friend class Queue;
  std::shared_ptr<void> event_;
};

// For one thread at a time. Commands start at once, and their memory must last until Finish.
// A failure that leaves the device unusable comes back as UNAVAILABLE.
class Queue {
 public:
  static absl::StatusOr<std::unique_ptr<Queue>> Create(Device& device);
  ~Queue();

  absl::Status Write(const Block& to, int64_t offset, std::span<const std::byte> from);
  absl::Status Read(const Block& from, int64_t offset, std::span<std::byte> to);
  absl::Status Zero(const Block& block, int64_t bytes);
  absl::Status Finish();

  // Issues about one turn's worth of the run's launches, and returns their estimated seconds.
  absl::StatusOr<double> Advance(Run& run, Marker* end = nullptr);
  // Marks the end of all commands so far. A marker costs the device about 3 µs.
  absl::Status Mark(Marker& end);
  // Makes sure that the commands so far start, as a marker does.
  absl::Status Flush();
  // Issues all that is left of the run.
  absl::Status Issue(Run& run);
  // Runs that follow each other share scratch. This gives it back; Finish does so too.
  void ReleaseScratch();

  // Host memory that kernels can reach, for jobs so small that transfers would dominate.
  struct Mailbox {
    std::span<std::byte> bytes;
    std::shared_ptr<Block> block;
    // Kernels work on `bytes` itself. Otherwise it takes a Write before and a Read after.
    bool shared = false;
  };
  // It lasts as long as the queue.
  absl::StatusOr<Mailbox> OpenMailbox(int64_t bytes, bool try_shared);

 private:
  struct State;
  explicit Queue(std::unique_ptr<State> state);
  absl::Status TakeScratch(Run& run, int64_t slice_items);
  std::unique_ptr<State> state_;
};

}  // namespace kiln::runtime
