#include "tests/bench/compare.h"

#include <fmt/core.h>

#include <future>

#include "tests/bench/kiln_system.h"
#include "tests/bench/modules.h"
#include "tests/bench/report.h"
#include "tests/bench/timing.h"

namespace kiln::bench {
namespace {

struct Baked {
  Workload workload;
  Plan plan;
  Bake bake;
  std::optional<Reference> reference;
};

Baked BakeAndSolve(const KilnSystem& ours, Workload workload) {
  const JobOptions job = ours.JobOf(workload);
  Baked baked;
  baked.bake.first_seconds =
      Seconds([&] { baked.plan = ours.client().CreatePlan(workload.problem, job); });
  const Description description = ours.client().Describe(workload.problem, job);
  baked.bake.passes = description.passes.size();
  for (const Description::OperandUse& use : description.operands) {
    workload.AddOperand(use.type, use.end, use.needs_contents, use.written);
  }
  baked.reference.emplace(workload);
  baked.workload = std::move(workload);
  return baked;
}

// Loads each peer when a case first needs it.
class Field {
 public:
  Field(const CompareOptions& options, DeviceInfo device, std::unique_ptr<System> ours)
      : systems_(options.systems), device_(std::move(device)) {
    const bool on_cpu = device_.family == "cpu";
    if (systems_.empty() && on_cpu) systems_ = {"kiln", "fftw", "openblas"};
    if (systems_.empty() && options.vendor_only) systems_ = {"kiln", "cufft", "cublas"};
    if (systems_.empty()) systems_ = {"kiln", "cufft", "cublas", "vkfft", "clfft", "clblast"};
    std::ranges::stable_sort(systems_, {}, [](const std::string& name) { return name != "kiln"; });
    loaded_["kiln"].emplace("kiln", std::move(ours));
  }

  std::vector<Contestant*> For(const Workload& workload) {
    std::vector<Contestant*> contestants;
    for (const std::string& name : systems_) {
      const bool does_blas = name.find("blas") != std::string::npos;
      if (name != "kiln" && does_blas != (workload.blas() != nullptr)) continue;
      if (!loaded_.contains(name)) Load(name);
      if (loaded_[name]) contestants.push_back(&*loaded_[name]);
    }
    return contestants;
  }

 private:
  void Load(const std::string& name) {
    std::optional<Contestant>& contestant = loaded_[name];
    try {
      auto* make = ModuleEntry<decltype(KilnBenchSystem)>(name, "KilnBenchSystem");
      contestant.emplace(name, std::unique_ptr<System>(make(device_.name.c_str())));
    } catch (const std::exception& error) {
      fmt::print(stderr, "without {}: {}\n", name, error.what());
    }
  }

  std::vector<std::string> systems_;
  DeviceInfo device_;
  std::map<std::string, std::optional<Contestant>> loaded_;
};

}  // namespace

bool Compare(const std::vector<Entry>& entries, const CompareOptions& options) {
  std::vector<Workload> workloads;
  workloads.reserve(entries.size());
  for (const Entry& entry : entries)
    workloads.push_back(Workload::Parse(entry.text, options.input_bytes));

  std::optional<test::Daemon> daemon;
  const char* address = std::getenv("KILN_ADDRESS");
  const Client client = address && *address ? Client() : daemon.emplace().Connect();
  const std::vector<DeviceInfo> devices = client.Devices();
  if (options.device >= std::ssize(devices)) {
    throw std::invalid_argument(fmt::format("--device: the daemon has {}", devices.size()));
  }
  auto owned = std::make_unique<KilnSystem>(client, options.device);
  const KilnSystem& ours = *owned;
  Field field(options, devices[options.device], std::move(owned));
  Report report(options.tsv, devices[options.device].name);

  for (size_t first = 0; first < entries.size(); first += options.wave) {
    std::vector<std::future<Baked>> wave;
    for (size_t i = first; i < std::min(first + options.wave, entries.size()); ++i) {
      wave.push_back(std::async(std::launch::async, BakeAndSolve, std::cref(ours), workloads[i]));
    }
    // Peers load while the daemon compiles, and nothing is timed until it is done.
    field.For(workloads[first]);
    for (const auto& baking : wave) baking.wait();
    for (size_t i = 0; i < wave.size(); ++i) {
      const Entry& entry = entries[first + i];
      try {
        Baked baked = wave[i].get();
        const Workload& workload = baked.workload;
        baked.bake.cached_seconds = Seconds(
            [&] { client.Describe(workload.problem, ours.JobOf(workload), {.bake = true}); });
        const std::vector<Contestant*> contestants = field.For(workload);
        if ((entry.yardstick == "copy" || !workload.blas()) && !report.has_copy_rate()) {
          double best = 0;
          for (Contestant* each : contestants)
            best = std::max(best, each->CopyRate(options.input_bytes));
          report.SetCopyRate(best);
        }
        report.Add(entry, workload, baked.bake,
                   Compete(contestants, workload, *baked.reference, options.rounds),
                   baked.reference->tolerance());
      } catch (const std::exception& error) {
        report.AddFailure(entry, error.what());
      }
    }
  }
  return report.Finish();
}

}  // namespace kiln::bench
