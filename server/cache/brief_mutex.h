// A mutex for sections of under a microsecond on the path of every job.
#pragma once

#include <mutex>
#include <thread>

namespace kiln::cache {

// It tries for a while before it sleeps, as a sleep and a wake-up cost more than a small job.
class BriefMutex {
 public:
  void lock() {
    for (int tries = 0; tries < kTries; ++tries) {
      if (mutex_.try_lock()) return;
      std::this_thread::yield();
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  static constexpr int kTries = 64;
  std::mutex mutex_;
};

}  // namespace kiln::cache
