// Brief waits that cost less than sleeping.
#pragma once

#include <chrono>
#include <thread>

namespace kiln::local {

// Whether `ready` came true in time. It yields throughout, as the thread that it waits for may need
// this core.
template <typename Ready>
bool SpinUntil(std::chrono::nanoseconds time, const Ready& ready) {
  if (ready()) return true;
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) {
    std::this_thread::yield();
    if (ready()) return true;
  }
  return false;
}

}  // namespace kiln::local
