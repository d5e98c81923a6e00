#include "tests/bench/sharing/jobs.h"

#include <unistd.h>

#include <numbers>

#include "kiln/client.h"
#include "tests/bench/modules.h"
#include "tests/bench/system.h"
#include "tests/support/data.h"

namespace kiln::bench {
namespace {

using Value = std::complex<float>;

std::function<bool()> Probed(Probe probe, std::function<void()> transform) {
  return [probe, transform = std::move(transform)]() mutable {
    probe.Change();
    transform();
    return probe.IsRight();
  };
}

std::function<bool()> CufftJob() {
  Value* input = nullptr;
  Value* output = nullptr;
  auto* make = ModuleEntry<decltype(KilnBenchRoundTrip)>("cufft", "KilnBenchRoundTrip");
  const std::unique_ptr<std::function<void()>> run(make(kSmallLength, 1, &input, &output));
  return Probed({{input, kSmallLength}, {output, kSmallLength}}, *run);
}

std::function<bool()> SmallJob(const Client& client, bool shared) {
  const SharedArray<Value> memory =
      shared ? client.AllocateShared<Value>(2 * kSmallLength)
             : SharedArray<Value>(std::make_shared<std::array<Value, 2 * kSmallLength>>(),
                                  2 * kSmallLength);
  const Probe::Row input = memory.span().first(kSmallLength);
  const Probe::Row output = memory.span().last(kSmallLength);
  return Probed({input, output},
                [memory, plan = client.CreatePlan(Fft{.shape = {kSmallLength}}),
                 operands = std::vector<ArrayRef>{input, output}] { plan.Run(operands); });
}

// Keeps several large batches queued.
std::function<bool()> SaturatingJob(const Client& client, int64_t bytes) {
  constexpr int64_t kLength = 4096;
  constexpr int kQueued = 8;
  const JobOptions job = {.batch = bytes / (kLength * SizeOf(Type::kC64))};
  return [=, plan = client.CreatePlan(Fft{.shape = {kLength}}, job), from = client.Allocate(bytes),
          to = client.Allocate(bytes), queued = std::vector<Future>(kQueued)]() mutable {
    queued.front().Get();
    queued.erase(queued.begin());
    queued.push_back(plan.Submit({from, to}, job));
    return true;
  };
}

}  // namespace

Probe::Probe(Row input, Row output) : input_(input), output_(output) {
  std::ranges::copy(test::RandomValues<Value>(input.size(), getpid()), input.begin());
  for (size_t bin = 0; bin < kBins.size(); ++bin) {
    const std::complex<double> step =
        std::polar(1.0, -2 * std::numbers::pi * kBins[bin] / input.size());
    std::complex<double> sum = 0;
    for (size_t i = input.size() - 1; i > 0; --i)
      sum = (sum + std::complex<double>(input[i])) * step;
    expected_[bin] = sum;
  }
}

void Probe::Change() { input_[0] = static_cast<float>(++changes_ % 16); }

bool Probe::IsRight() const {
  for (size_t bin = 0; bin < kBins.size(); ++bin) {
    if (!(std::norm(output_[kBins[bin]] - input_[0] - expected_[bin]) < 1e-6)) return false;
  }
  return true;
}

std::function<bool()> MakeJob(const Assignment& assignment, const std::string& address,
                              int64_t bulk_bytes) {
  const Work work = assignment.work;
  if (work == Work::kCufft) return CufftJob();
  if (work == Work::kEcho) return MakeEchoClient(address, kSmallLength * sizeof(Value));
  if (work == Work::kEchoServer) return MakeEchoServer(address);
  const Client client({.address = address,
                       .token = TokenOf(assignment.tenant),
                       .shared_memory = work != Work::kStream});
  if (work == Work::kSaturate) return SaturatingJob(client, bulk_bytes);
  if (work != Work::kCompile) return SmallJob(client, work == Work::kShared);
  // Lengths that no earlier run is likely to have left in the cache.
  return [client, random = std::minstd_rand(getpid())]() mutable {
    return static_cast<bool>(
        client.CreatePlan(Fft{.shape = {100 + static_cast<int64_t>(random() % 4000)}}));
  };
}

}  // namespace kiln::bench
