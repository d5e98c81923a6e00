#include "server/runtime/tuner.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <set>
#include <vector>

#include "kernels/plan/plan.h"
#include "server/runtime/device.h"
#include "server/runtime/elastic_pool.h"
#include "server/runtime/trial.h"

namespace kiln::runtime {
namespace {

using Baked = absl::StatusOr<std::shared_ptr<const Executable>>;
using Report = std::function<bool(const TuningStep&)>;

// A variant displaces the default only by more than the timing's noise.
constexpr double kNoise = 0.01;
constexpr int kBakingThreads = 16;

Baked BakeWith(Device& device, const TuningJob& job, const DeviceSpec& spec, const Tuning& tuning) {
  KILN_ASSIGN_OR_RETURN(Recipe recipe, MakeRecipe(job.problem, job.job_class, spec, tuning));
  return device.Bake(std::move(recipe));
}

// All are ready on return, so that no compile disturbs a timing.
std::vector<Baked> BakeVariants(Device& device, const TuningJob& job, const Choice& choice) {
  std::vector<Baked> baked(choice.variants.size());
  {
    ElasticPool pool(kBakingThreads, std::chrono::seconds(1));
    for (size_t i = 0; i < baked.size(); ++i) {
      pool.Post([&, i] {
        Tuning tuning = *device.tuning();
        tuning[choice.key] = choice.variants[i];
        baked[i] = BakeWith(device, job, device.spec(), tuning);
      });
    }
  }
  return baked;
}

absl::StatusOr<double> CheckAndTime(Trial& trial, const Baked& variant, double best) {
  KILN_RETURN_IF_ERROR(variant.status());
  KILN_RETURN_IF_ERROR(trial.Check(**variant));
  return trial.Time(**variant, best);
}

absl::Status Settle(Device& device, Trial& trial, const Choice& choice,
                    const std::vector<Baked>& variants, const Report& report) {
  TuningStep winner{.milliseconds = INFINITY, .winner = true};
  const int total = static_cast<int>(variants.size());
  for (int i = 0; i < total; ++i) {
    const absl::StatusOr<double> seconds =
        CheckAndTime(trial, variants[i], winner.milliseconds / 1e3);
    if (absl::IsUnavailable(seconds.status())) return seconds.status();
    const TuningStep timing{.choice = choice.key,
                            .variant = choice.variants[i],
                            .milliseconds = seconds.value_or(0) * 1e3,
                            .fault = std::string(seconds.status().message()),
                            .done = i + 1,
                            .total = total};
    if (!report(timing)) return absl::CancelledError("tuning was stopped");
    const double margin = winner.done == 1 ? kNoise : 0;
    if (seconds.ok() && timing.milliseconds < winner.milliseconds * (1 - margin)) winner = timing;
  }
  if (winner.variant.empty()) {
    return absl::InternalError(fmt::format("tuning: no variant of {} is right", choice.key));
  }
  winner.winner = true;
  winner.done = total;
  report(winner);
  return device.Retune(choice.key, winner.variant);
}

}  // namespace

absl::Status Tune(Device& device, const TuningJob& job, const Report& report) {
  if (job.job_class.listed != 0) return Invalid("operands", "tuning takes no lists of offsets");
  DeviceSpec portable = device.spec();
  portable.capabilities.clear();
  return device.WithSpareQueue([&](Queue& queue) -> absl::Status {
    std::optional<Trial> trial;
    // A winner can bring new choices with it, so plan again after each.
    for (std::set<std::string> settled;;) {
      KILN_ASSIGN_OR_RETURN(const Recipe recipe, MakeRecipe(job.problem, job.job_class,
                                                            device.spec(), *device.tuning()));
      const auto choice = std::ranges::find_if(
          recipe.choices, [&](const Choice& open) { return !settled.contains(open.key); });
      if (choice == recipe.choices.end()) return absl::OkStatus();
      settled.insert(choice->key);
      auto variants = std::async(std::launch::async, BakeVariants, std::ref(device), job, *choice);
      if (!trial) {
        KILN_ASSIGN_OR_RETURN(const auto reference, BakeWith(device, job, portable, {}));
        KILN_ASSIGN_OR_RETURN(Trial created, Trial::Create(device, queue, job, *reference));
        trial.emplace(std::move(created));
      }
      KILN_RETURN_IF_ERROR(Settle(device, *trial, *choice, variants.get(), report));
    }
  });
}

}  // namespace kiln::runtime
