// What the tests of faults share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <mutex>
#include <numeric>
#include <thread>

#include "tests/reliability/load/mixed_jobs.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {

using namespace std::chrono_literals;

// The limit only keeps a broken daemon from hanging the test.
bool Eventually(const auto& holds) {
  const auto end = std::chrono::steady_clock::now() + 120s;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

Error ErrorOf(const auto& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return {Code::kOk, ""};
}

inline int64_t ResidentMib(pid_t process) {
  int64_t pages = 0;
  std::ifstream("/proc/" + std::to_string(process) + "/statm") >> pages >> pages;
  return pages * getpagesize() >> 20;
}

// `what` is "fd" or "task".
inline int64_t CountOf(pid_t process, const std::string& what) {
  return std::distance(
      std::filesystem::directory_iterator("/proc/" + std::to_string(process) + "/" + what), {});
}

// The switches of faults/faults.cc, and an empty cache on the disk that they affect.
class Faults {
 public:
  DaemonOptions Options(std::vector<std::string> flags = {}) const {
    flags.push_back("--cache-dir=" + cache().string());
    return {.flags = flags,
            .environment = {{"LD_PRELOAD", ProgramPath("../lib/libkiln_faults.so")},
                            {"KILN_FAULTS", std::filesystem::canonical(folder_.path())},
                            {"ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0"}}};
  }
  std::filesystem::path cache() const { return folder_.path() / "cache"; }
  void Begin(const std::string& fault) const { folder_.Write(fault, ""); }
  void End(const std::string& fault) const { std::filesystem::remove(folder_.path() / fault); }

 private:
  TemporaryFolder folder_;
};

// Threads that run checked jobs until this is destroyed.
class Traffic {
 public:
  Traffic(const std::vector<ClientOptions>& clients, MixedJobs::Kind before) {
    for (const ClientOptions& options : clients) {
      threads_.emplace_back([=, this, index = threads_.size()](const std::stop_token& stop) {
        MixedJobs jobs(Client(options), Seed() + index);
        for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) {
          const Error error = ErrorOf([&] { ++(jobs.RunAny(before) ? right_[index] : wrong); });
          if (error.code() == Code::kOk) continue;
          const std::lock_guard lock(mutex_);
          errors_.push_back(error);
        }
      });
    }
  }

  // Whether every thread gets this many more right results.
  bool GoesOn(int64_t jobs = 5) const {
    for (size_t i = 0; i < threads_.size(); ++i) {
      if (!Eventually([&, goal = right_[i] + jobs] { return right_[i] >= goal; })) return false;
    }
    return true;
  }
  int64_t right() const { return std::accumulate(right_.begin(), right_.end(), int64_t{0}); }
  std::vector<Error> Stop() {
    threads_.clear();
    return errors_;
  }

  std::atomic<int64_t> wrong = 0;

 private:
  std::array<std::atomic<int64_t>, 8> right_{};
  std::mutex mutex_;
  std::vector<Error> errors_;
  std::vector<std::jthread> threads_;
};

inline std::string AddressOf(std::span<const Daemon> replicas) {
  std::string address;
  for (const Daemon& replica : replicas) {
    address += (address.empty() ? "ipv4:" : ",") + replica.tcp_address();
  }
  return address;
}

// One client for each transport.
inline std::vector<ClientOptions> EveryTransport(const Daemon& daemon) {
  return {{.address = daemon.address(), .reconnect_timeout = 120s},
          {.address = daemon.address(), .shared_memory = false, .reconnect_timeout = 120s},
          {.address = daemon.tcp_address(), .reconnect_timeout = 120s}};
}

}  // namespace kiln::test
