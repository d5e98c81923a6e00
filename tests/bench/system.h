// One library under test, with the memory that it works on.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tests/bench/workload/workload.h"

namespace kiln::bench {

// A workload, planned and bound to the system's buffers.
struct Call {
  std::function<void()> enqueue;
  // Multiplies the result into the one that the workload asks for.
  double scale = 1;
  // The result is in the operands, in the workload's form.
  bool checkable = true;
  bool spoils_input = false;
  // Device memory beside the operands, as far as the library tells: work areas and tables.
  std::optional<int64_t> scratch_bytes;
};

// Operand i of each workload lies at the start of buffer i. Work runs in order. Failures throw.
class System {
 public:
  virtual ~System() = default;

  // Replaces the buffer.
  virtual void Allocate(int buffer, int64_t bytes) = 0;
  virtual void Write(int buffer, std::span<const std::byte> from) = 0;
  // Copies the buffer's first `bytes` to `offset`, which is no less than `bytes`.
  virtual void Repeat(int buffer, int64_t offset, int64_t bytes) = 0;
  virtual void Read(int buffer, int64_t offset, std::span<std::byte> to) = 0;
  virtual void Finish() = 0;

  // The ways in which the library can do the work, of which the fastest counts. May be none.
  virtual std::vector<Call> Prepare(const Workload& workload) = 0;
};

// Each peer is a module with this entry, so that the benchmark starts without its library.
extern "C" System* KilnBenchSystem(const char* device_name);

// The cuFFT module has two more. The first transforms from pinned memory to pinned memory, as a
// program without a daemon does. The second gives bytes a second, up and down together.
extern "C" std::function<void()>* KilnBenchRoundTrip(int64_t length, int64_t batch,
                                                     std::complex<float>** input,
                                                     std::complex<float>** output);
extern "C" double KilnBenchTwoWayRate();

}  // namespace kiln::bench
