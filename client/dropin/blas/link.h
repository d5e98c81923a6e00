// The process's connection to the daemon, and what it has learnt about it.
#pragma once

#include <unistd.h>

#include <array>
#include <chrono>
#include <future>
#include <map>
#include <mutex>

#include "client/dropin/blas/packed_call.h"

namespace kiln::dropin {

// Thread-safe.
class Link {
 public:
  using Clock = std::chrono::steady_clock;
  // Calls of one kind use the same kernels, and run at much the same rate.
  using Kind = std::array<int, 5>;

  // A forked child gets a new one, and leaves its parent's alone.
  static Link& OfThisProcess();
  static Kind KindOf(const PackedCall& call);

  // What the next BLAS should take: as it has been seen to, or else as a good one on all cores.
  double HostSeconds(const PackedCall& call, double flops);
  void NoteHostCall(const Kind& kind, double flops_per_second);
  // Whether the daemon should be quicker than `host_seconds`. If only compiling and pinning are in
  // the way, they start in the background, for the calls to come.
  bool Pays(const PackedCall& call, double host_seconds);
  // False for a while after the daemon was lost.
  bool Reachable();
  // Throws if the job fails. `host_seconds` is 0 if unknown.
  void Run(const PackedCall& call, double host_seconds);
  // Says once that calls go to the next BLAS instead.
  void NoteFailure(const std::exception& error);

 private:
  struct Experience {
    int host_calls = 0;
    double best_host_rate = 0;
    bool baked = false;
    // The calls in a row that did not pay after all.
    int misses = 0;
  };

  Link();
  // Bakes the plan and makes room for the operands, unless the daemon has no accelerator.
  void Prepare(const Blas& blas, const JobOptions& options, Kind kind, size_t bytes);
  SharedArray<std::byte> TakeBlock(size_t bytes);
  void KeepBlock(SharedArray<std::byte> block);

  const pid_t process_ = getpid();
  const Client client_;
  std::mutex mutex_;
  // Allocating and pinning cost more than most calls, so the largest block is kept.
  SharedArray<std::byte> block_;
  std::map<Kind, Experience> kinds_;
  std::shared_future<void> preparing_;
  bool accelerated_ = true;
  bool local_ = true;
  Clock::time_point retry_at_;
  std::array<bool, 2> said_{};
};

// Tells the link how long the next BLAS took over a call, as it goes out of scope.
class HostStopwatch {
 public:
  HostStopwatch() = default;
  HostStopwatch(const HostStopwatch&) = delete;
  HostStopwatch& operator=(const HostStopwatch&) = delete;
  ~HostStopwatch() {
    if (link_ != nullptr) Stop();
  }

  void Start(Link& link, const PackedCall& call, double flops);

 private:
  void Stop() const;

  Link* link_ = nullptr;
  Link::Kind kind_{};
  double flops_ = 0;
  Link::Clock::time_point start_;
};

}  // namespace kiln::dropin
