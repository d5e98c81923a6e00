// What a process does before it uses gRPC.
#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdlib>

namespace kiln::wire {

// gRPC would start with reads of 8 KiB, and keep to them while the socket never runs dry.
inline constexpr int kTcpReadBytes = 256 << 10;

inline void SetUpGrpc() {
  // Debian's Abseil looks for deadlocks, under one global lock, each time that gRPC takes a mutex.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Once it has freed a large block, glibc keeps twice as much free memory. Until then it gives
  // gRPC's read buffers back to the kernel, and every page that is received faults.
  void* volatile block = std::malloc(size_t{8} << 20);
  std::free(block);
}

}  // namespace kiln::wire
