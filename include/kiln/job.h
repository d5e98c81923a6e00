// The parts of a job: its memory, its settings and its future.
#pragma once

#include <chrono>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "kiln/error.h"

namespace kiln {

namespace client {
struct Access;
struct BufferState;
class Operation;
}  // namespace client

// Host memory that outlives the expression: a span, or a named vector, array or SharedArray.
template <typename Range>
concept HostRange = std::ranges::contiguous_range<Range> && std::ranges::borrowed_range<Range> &&
    std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>;

// Called on a thread that is inside a call to the client, never on two at once.
using Progress = std::function<void(int64_t bytes_done, int64_t bytes_total)>;

// Fills or takes a transfer's bytes from `begin` on, which is a multiple of 4096. It is called on
// several threads at once, in any order.
using PieceHandler = std::function<void(int64_t begin, std::span<std::byte> piece)>;

// A job or transfer in flight. Its host memory must stay alive and unchanged until it is done, so
// the last copy of a future that uses any waits for it. Any other can be dropped.
class Future {
 public:
  // Already done.
  Future() = default;

  // Waits, and throws the operation's error. Results are in host memory once it returns.
  void Get() const;
  // Whether the operation ended within the time.
  bool WaitFor(std::chrono::nanoseconds time) const;
  bool Ready() const { return WaitFor({}); }
  // The operation fails with Code::kCancelled, unless it finishes first.
  void Cancel() const;

 private:
  friend struct client::Access;
  std::shared_ptr<client::Operation> operation_;
};

// Device memory, freed with its last copy. Operations on it run in the order of their submission.
// If the daemon restarts it is gone, and they fail with Code::kFailedPrecondition.
class Buffer {
 public:
  Buffer() = default;
  explicit operator bool() const { return state_ != nullptr; }
  int64_t size_bytes() const;

  template <HostRange Range>
  void Upload(Range&& from, int64_t offset_bytes = 0, const Progress& progress = {}) const {
    UploadAsync(std::as_bytes(std::span(from)), offset_bytes, progress).Get();
  }
  template <HostRange Range>
  void Download(Range&& to, int64_t offset_bytes = 0, const Progress& progress = {}) const {
    DownloadAsync(std::as_writable_bytes(std::span(to)), offset_bytes, progress).Get();
  }
  // All of the buffer.
  template <typename T>
  std::vector<T> Read() const {
    std::vector<T> values(size_bytes() / sizeof(T));
    Download(values);
    return values;
  }

  // For data that must be packed, converted or read on its way: no whole copy is needed.
  void UploadPieces(int64_t bytes, const PieceHandler& fill, int64_t offset_bytes = 0) const;
  void DownloadPieces(int64_t bytes, const PieceHandler& take, int64_t offset_bytes = 0) const;

  // Large transfers outside shared memory are done by the time these return.
  Future UploadAsync(std::span<const std::byte> from, int64_t offset_bytes = 0,
                     const Progress& progress = {}) const;
  Future DownloadAsync(std::span<std::byte> to, int64_t offset_bytes = 0,
                       const Progress& progress = {}) const;

 private:
  friend struct client::Access;
  std::shared_ptr<client::BufferState> state_;
};

// A host array that a local daemon reaches without a copy, as it does any span inside it. It starts
// as zeros, and is freed with its last copy. A forked child shares it with its parent.
template <typename T>
class SharedArray {
 public:
  SharedArray() = default;
  SharedArray(std::shared_ptr<void> memory, size_t size)
      : memory_(std::move(memory)), size_(size) {}

  T* data() const { return static_cast<T*>(memory_.get()); }
  size_t size() const { return size_; }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  T& operator[](size_t index) const { return data()[index]; }
  std::span<T> span() const { return {data(), size_}; }

 private:
  std::shared_ptr<void> memory_;
  size_t size_ = 0;
};

// One of a job's arrays: a device buffer or host memory. Host operands may overlap as the problem
// allows, and bytes that the job does not write are left alone.
struct ArrayRef {
  // For an operand that the job does not touch.
  ArrayRef() = default;
  ArrayRef(Buffer memory, int64_t offset = 0, std::vector<int64_t> offsets = {})
      : buffer(std::move(memory)), offset(offset), offsets(std::move(offsets)) {}
  template <HostRange Range>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): an ArrayRef is no range.
  ArrayRef(Range&& memory, int64_t offset = 0, std::vector<int64_t> offsets = {})
      : host(std::as_bytes(std::span(memory))),
        writable(!std::is_const_v<std::remove_pointer_t<decltype(std::ranges::data(memory))>>),
        offset(offset),
        offsets(std::move(offsets)) {}

  Buffer buffer;
  // Only the part that the job touches is read, so this may be longer than need be.
  std::span<const std::byte> host;
  bool writable = false;
  // Of element [0, ..., 0] of the first item, in elements of the operand's type.
  int64_t offset = 0;
  // One for each batch item, added to `offset` in place of the problem's distance.
  std::vector<int64_t> offsets;
};

struct JobOptions {
  int64_t batch = 1;
  // Alpha, beta and so on, in the routine's order. Missing ones take their defaults.
  std::vector<std::complex<double>> scalars;
  // Unset: the device of the job's buffers, or else the least busy one.
  std::optional<int> device;
  // Operations that must succeed first. Those on the same buffer need not be listed.
  std::vector<Future> after;
  // Counted from when the daemon gets the job.
  std::optional<std::chrono::nanoseconds> timeout;
  // Reports the host data that has been sent and received.
  Progress progress;
};

}  // namespace kiln
