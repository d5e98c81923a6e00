#include "tests/bench/contest.h"

#include <algorithm>
#include <cmath>

#include "tests/bench/timing.h"

namespace kiln::bench {
namespace {

constexpr int kMaxCalls = 500;
constexpr int kFewestRounds = 3;
// Growing in large steps keeps allocations rare.
constexpr int64_t kAllocationStep = int64_t{64} << 20;

class Entrant {
 public:
  Entrant(Contestant& contestant, const Workload& workload)
      : timing{.system = contestant.name()}, contestant_(contestant), workload_(workload) {}

  // Picks the system's fastest way, and checks its result. False if it has none.
  bool Start(const Reference& reference) {
    System& system = contestant_.system();
    contestant_.Reserve(workload_.operands);
    const std::vector<Call> calls = system.Prepare(workload_);
    for (const Call& call : calls) {
      contestant_.Spoil(workload_.operands, call.spoils_input);
      Round(call, 1);
      std::optional<double> error;
      if (call.checkable)
        error = reference.Error(std::bind_front(&System::Read, &system), call.scale);
      const double seconds = Round(call, 1);
      if (seconds >= one_call) continue;
      one_call = seconds;
      call_ = call;
      timing.error = error;
      timing.scratch_bytes = call.scratch_bytes;
    }
    return !calls.empty();
  }

  void Time(int calls, const Rounds& rounds) {
    const bool slow = one_call * calls * 1e3 > 2 * rounds.milliseconds;
    std::vector<double> seconds(slow ? std::min(kFewestRounds, rounds.count) : rounds.count);
    for (double& each : seconds) each = Round(call_, calls);
    timing.milliseconds = Median(seconds) * 1e3 / calls;
  }

  Timing timing;
  double one_call = INFINITY;

 private:
  double Round(const Call& call, int calls) {
    contestant_.Fill(workload_.operands);
    contestant_.Spoil(workload_.operands, call.spoils_input);
    return Seconds([&] {
      for (int i = 0; i < calls; ++i) call.enqueue();
      contestant_.system().Finish();
    });
  }

  Contestant& contestant_;
  const Workload& workload_;
  Call call_;
};

}  // namespace

void Contestant::Reserve(const std::vector<Operand>& operands) {
  for (int i = 0; i < std::ssize(operands); ++i) {
    if (operands[i].bytes < buffers_[i].capacity) continue;
    const int64_t capacity = (operands[i].bytes / kAllocationStep + 1) * kAllocationStep;
    buffers_[i] = {};
    system_->Allocate(i, capacity);
    buffers_[i].capacity = capacity;
  }
}

void Contestant::Fill(const std::vector<Operand>& operands) {
  for (int i = 0; i < std::ssize(operands); ++i) {
    const auto& [type, bytes, written, contents] = operands[i];
    Held& held = buffers_[i];
    if (!contents || (held.contents == contents && held.filled >= bytes)) continue;
    int64_t filled = std::min<int64_t>(contents->period().size(), bytes);
    system_->Write(i, contents->period().first(filled));
    for (const int64_t end : {std::min(contents->restart_bytes(), bytes), bytes}) {
      for (int64_t more = 0; filled < end; filled += more) {
        more = std::min(filled, end - filled);
        system_->Repeat(i, filled, more);
      }
    }
    held.contents = contents;
    held.filled = bytes;
  }
  system_->Finish();
}

void Contestant::Spoil(const std::vector<Operand>& operands, bool all) {
  for (int i = 0; i < std::ssize(operands); ++i) {
    if (all || operands[i].written) buffers_[i].contents = nullptr;
  }
}

double Contestant::CopyRate(int64_t bytes) {
  constexpr int kCopies = 20;
  const std::vector<Operand> both = {
      {.bytes = 2 * bytes, .contents = Pattern::Random(Type::kF32, 0)}};
  Reserve(both);
  Fill(both);
  Spoil(both, true);
  return 2.0 * bytes * kCopies / MedianSeconds(kFewestRounds, [&] {
           for (int i = 0; i < kCopies; ++i) system_->Repeat(0, bytes, bytes);
           system_->Finish();
         });
}

std::vector<Timing> Compete(const std::vector<Contestant*>& contestants, const Workload& workload,
                            const Reference& reference, const Rounds& rounds) {
  std::vector<Entrant> entrants;
  double fastest = INFINITY;
  for (Contestant* contestant : contestants) {
    Entrant entrant(*contestant, workload);
    try {
      if (!entrant.Start(reference)) continue;
    } catch (const std::exception& error) {
      entrant.timing.fault = error.what();
    }
    fastest = std::min(fastest, entrant.one_call);
    entrants.push_back(std::move(entrant));
  }
  const int calls =
      std::clamp<double>(std::ceil(rounds.milliseconds * 1e-3 / fastest), 1, kMaxCalls);
  std::vector<Timing> timings;
  for (Entrant& entrant : entrants) {
    try {
      if (entrant.timing.fault.empty()) entrant.Time(calls, rounds);
    } catch (const std::exception& error) {
      entrant.timing.fault = error.what();
    }
    timings.push_back(entrant.timing);
  }
  return timings;
}

}  // namespace kiln::bench
