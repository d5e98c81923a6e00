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
  // A forked child gets a new one, and leaves its parent's alone.
  static Link& OfThisProcess();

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
  using Clock = std::chrono::steady_clock;
  // Calls of one kind use the same kernels.
  using Kind = std::array<int, 5>;

  Link();
  static Kind KindOf(const PackedCall& call);
  // Bakes the plan and makes room for the operands, unless the daemon has no accelerator.
  void Prepare(const Blas& blas, const JobOptions& options, Kind kind, size_t bytes);
  SharedArray<std::byte> TakeBlock(size_t bytes);
  void KeepBlock(SharedArray<std::byte> block);

  const pid_t process_ = getpid();
  const Client client_;
  std::mutex mutex_;
  // Allocating and pinning cost more than most calls, so the largest block is kept.
  SharedArray<std::byte> block_;
  // The kinds that are prepared, with the number of calls in a row that did not pay after all.
  std::map<Kind, int> misses_;
  std::future<void> preparing_;
  bool accelerated_ = true;
  bool local_ = true;
  Clock::time_point retry_at_;
  std::array<bool, 2> said_{};
};

}  // namespace kiln::dropin
