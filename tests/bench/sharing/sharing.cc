#include "tests/bench/sharing/sharing.h"

#include <fmt/core.h>

#include <csignal>
#include <cstdio>
#include <numeric>

#include "tests/bench/modules.h"
#include "tests/bench/sharing/jobs.h"
#include "tests/bench/system.h"
#include "tests/bench/timing.h"

namespace kiln::bench {
namespace {

constexpr int kTenants = 4;

// In use on NVIDIA's first device, by all processes.
std::optional<int> GpuMib() {
  std::FILE* output = popen(
      "nvidia-smi -i 0 --query-gpu=memory.used --format=csv,noheader,nounits 2>/dev/null", "r");
  int mib = 0;
  const bool found = output && std::fscanf(output, "%d", &mib) == 1;
  if (output) pclose(output);
  return found ? std::optional(mib) : std::nullopt;
}

class Sharing {
 public:
  explicit Sharing(const SharingOptions& options)
      : options_(options),
        bulk_bytes_(options.bulk_mib << 20),
        idle_mib_(GpuMib()),
        with_cufft_(idle_mib_ && !options.without_cufft),
        daemon_(DaemonOptions()),
        client_(daemon_.Connect()),
        plan_(client_.CreatePlan(Fft{.shape = {kSmallLength}})) {
    fmt::print("device: {}\n", client_.Devices().at(0).name);
    if (client_.Status().kernels_compiled == 0) return;
    // Sooner than waiting for the compile helpers to end, and give their GPU memory back.
    daemon_.Stop(SIGTERM);
    daemon_.Start();
  }

  void One() { Clients(1); }
  void Twelve() { Clients(12); }

  void First() {
    const auto start = [&](const char* name, Work work, int processes) {
      std::vector<double> from_main;
      std::vector<double> from_spawn;
      for (int i = 0; i < processes; ++i) {
        const Tally tally = Run({{work}}, 0).front();
        from_main.push_back(tally.seconds_from_main * 1e3);
        from_spawn.push_back(tally.seconds_from_spawn * 1e3);
      }
      fmt::print("  {:<28} {:.1f} ms from main, {:.1f} ms from spawn\n", name, Median(from_main),
                 Median(from_spawn));
    };
    start("kiln", Work::kPlain, 5);
    if (with_cufft_) start("cufft", Work::kCufft, 1);
  }

  void Bulk() {
    const int64_t count = bulk_bytes_ / SizeOf(Type::kC64);
    const auto input = client_.AllocateShared<std::complex<float>>(count);
    const auto output = client_.AllocateShared<std::complex<float>>(count);
    Probe head(input.span().first(kSmallLength), output.span().first(kSmallLength));
    Probe tail(input.span().last(kSmallLength), output.span().last(kSmallLength));
    const double seconds = MedianSeconds(5, [&] {
      head.Change();
      tail.Change();
      plan_.Run({input, output}, {.batch = count / kSmallLength});
      errors_ += !head.IsRight() || !tail.IsRight();
    });
    const double rate = 2 * bulk_bytes_ / seconds;
    fmt::print("  {:<28} {:.1f} ms, {:.1f} GB/s both ways\n", "kiln", seconds * 1e3, rate * 1e-9);
    if (!with_cufft_) return;
    const double ceiling =
        ModuleEntry<decltype(KilnBenchTwoWayRate)>("cufft", "KilnBenchTwoWayRate")();
    fmt::print("  {:<28} {:.1f} GB/s both ways; kiln has {:.0f}%\n", "pinned copies",
               ceiling * 1e-9, 100 * rate / ceiling);
  }

  void Saturated() { Beside(Work::kSaturate, options_.seconds); }
  void Compiling() { Beside(Work::kCompile, 2 * options_.seconds); }

  void Stream() {
    Print("kiln", Run({{Work::kStream}}, options_.seconds).front());
    const std::string address = "unix:" + (folder_.path() / "echo.sock").string();
    const Workers server(address, {{Work::kEchoServer}}, 0);
    Print("bare echo", Workers(address, {{Work::kEcho}}, 0).Measure(options_.seconds).front());
  }

  void Tcp() {
    const Client remote({.address = daemon_.tcp_address(), .token = TokenOf(0)});
    std::vector<uint32_t> sent(bulk_bytes_ / 2 / sizeof(uint32_t));
    std::iota(sent.begin(), sent.end(), 0);
    std::vector<uint32_t> received(sent.size());
    const Buffer buffer = remote.Allocate(bulk_bytes_ / 2);
    const double up = MedianSeconds(3, [&] { buffer.Upload(sent); });
    const double down = MedianSeconds(3, [&] { buffer.Download(received); });
    errors_ += sent != received;
    fmt::print("  {:<28} {:.2f} GB/s up, {:.2f} GB/s down\n", "kiln",
               buffer.size_bytes() / up * 1e-9, buffer.size_bytes() / down * 1e-9);
  }

  // The tenants have equal weights, but not equal numbers of clients.
  void Crowd() {
    constexpr std::array<int, kTenants> kClients = {48, 64, 64, 80};
    std::vector<Assignment> assignments;
    for (int tenant = 0; tenant < kTenants; ++tenant) {
      assignments.insert(assignments.end(), kClients[tenant], {Work::kPlain, tenant});
    }
    const std::vector<Tally> tallies = Run(assignments, options_.seconds);
    std::array<Tally, kTenants> tenants;
    for (size_t i = 0; i < tallies.size(); ++i) tenants[assignments[i].tenant].Add(tallies[i]);
    for (int i = 0; i < kTenants; ++i)
      Print(fmt::format("a tenant of {} clients", kClients[i]), tenants[i]);
  }

  int64_t errors() const { return errors_; }
  std::string Log() const { return daemon_.Log(); }

 private:
  test::DaemonOptions DaemonOptions() const {
    std::string tokens;
    for (int i = 0; i < kTenants; ++i) tokens += fmt::format("tenant{} {}\n", i, TokenOf(i));
    test::DaemonOptions daemon = {.flags = options_.daemon_flags, .tcp = true};
    daemon.flags.push_back("--token-file=" + folder_.Write("tokens", tokens));
    return daemon;
  }

  std::vector<Tally> Run(const std::vector<Assignment>& assignments, double seconds,
                         std::optional<int>* gpu_mib = nullptr) {
    Workers workers(daemon_.address(), assignments, bulk_bytes_);
    std::vector<Tally> tallies = workers.Measure(seconds);
    if (gpu_mib) *gpu_mib = GpuMib();
    for (const Tally& tally : tallies) errors_ += tally.errors;
    return tallies;
  }

  void Print(const std::string& name, const Tally& tally, const std::string& more = "",
             double seconds = 0) const {
    fmt::print("  {:<28} {:.0f} jobs/s, median {:.1f} us, p99 {:.1f} us, {} errors{}\n", name,
               tally.jobs / (seconds > 0 ? seconds : options_.seconds), tally.Microseconds(0.5),
               tally.Microseconds(0.99), tally.errors, more);
  }

  void Clients(int count) {
    const auto row = [&](const char* name, Work work) {
      const bool weigh = idle_mib_ && count > 1 && work != Work::kShared;
      // cuFFT's processes are weighed without the daemon, and ours with it.
      const std::optional<int> before = weigh && work == Work::kCufft ? GpuMib() : idle_mib_;
      std::optional<int> during;
      Tally sum;
      for (const Tally& tally : Run(std::vector<Assignment>(count, {work}), options_.seconds,
                                    weigh ? &during : nullptr)) {
        sum.Add(tally);
      }
      Print(name, sum,
            during && before ? fmt::format(", {} MiB of GPU memory", *during - *before) : "");
    };
    row("kiln, ordinary arrays", Work::kPlain);
    row("kiln, shared arrays", Work::kShared);
    if (with_cufft_) row("cufft in each process", Work::kCufft);
  }

  void Beside(Work neighbour, double seconds) {
    const std::vector<Tally> tallies = Run({{Work::kPlain, 0}, {neighbour, 1}}, seconds);
    Print("small jobs", tallies[0], fmt::format(", longest {:.0f} us", tallies[0].Microseconds(1)),
          seconds);
    Print("the other tenant", tallies[1], "", seconds);
  }

  const SharingOptions& options_;
  const int64_t bulk_bytes_;
  const std::optional<int> idle_mib_;
  const bool with_cufft_;
  test::TemporaryFolder folder_;
  test::Daemon daemon_;
  Client client_;
  Plan plan_;
  int64_t errors_ = 0;
};

struct Row {
  const char* name;
  void (Sharing::*run)();
  const char* title;
};

constexpr auto kRows = std::to_array<Row>({
    {"one", &Sharing::One, "one client, 1024-point c64, host to host (target: cuFFT's time)"},
    {"twelve", &Sharing::Twelve, "12 such clients (target: 500,000 jobs/s, p99 60 us, 1 GiB)"},
    {"first", &Sharing::First, "a new process's first result (target: 20 ms)"},
    {"bulk", &Sharing::Bulk, "a large batch in shared memory (target: 85% of pinned copies)"},
    {"saturated", &Sharing::Saturated, "beside a tenant with large batches (target: p99 2 ms)"},
    {"compiling", &Sharing::Compiling, "beside a tenant that compiles (target: p99 2 ms)"},
    {"stream", &Sharing::Stream, "a small job on a gRPC stream (target: the echo and 40 us)"},
    {"tcp", &Sharing::Tcp, "transfers over TCP loopback (target: 6 GB/s each way)"},
    {"crowd", &Sharing::Crowd, "256 clients (target: no errors, tenants within 10%)"},
});

}  // namespace

std::vector<std::string> SharingRows() {
  std::vector<std::string> names(kRows.size());
  std::ranges::transform(kRows, names.begin(), &Row::name);
  return names;
}

bool RunSharing(const SharingOptions& options) {
  Sharing sharing(options);
  bool ran = true;
  for (const std::string& name : options.rows.empty() ? SharingRows() : options.rows) {
    const Row& row = *std::ranges::find(kRows, name, &Row::name);
    fmt::print("{}: {}\n", row.name, row.title);
    try {
      (sharing.*row.run)();
    } catch (const std::exception& error) {
      fmt::print("  FAILED: {}\n", error.what());
      ran = false;
    }
  }
  const bool right = ran && sharing.errors() == 0;
  if (!right) fmt::print("{} errors. The daemon's log:\n{}", sharing.errors(), sharing.Log());
  return right;
}

}  // namespace kiln::bench
