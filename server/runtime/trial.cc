#include "server/runtime/trial.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>

#include "kernels/core/binding.h"
#include "kernels/core/types.h"
#include "kernels/plan/sample.h"
#include "server/runtime/device.h"

namespace kiln::runtime {
namespace {

constexpr double kRoundSeconds = 1.5e-3;
constexpr int kRounds = 3;
constexpr double kHopelessRatio = 1.5;

using Baking = std::future<absl::StatusOr<std::shared_ptr<const Executable>>>;

Baking StartBaking(Device& device, absl::StatusOr<Recipe> recipe) {
  return std::async(
      std::launch::async,
      [&device, recipe = std::move(recipe)]() -> absl::StatusOr<std::shared_ptr<const Executable>> {
        return recipe.ok() ? device.Bake(*recipe) : recipe.status();
      });
}

}  // namespace

absl::StatusOr<Trial> Trial::Create(Device& device, Queue& queue, const TuningJob& job,
                                    const Executable& reference) {
  const Recipe& recipe = reference.recipe;
  Trial trial(queue, job);
  trial.tolerance_ = SampleTolerance(job.problem, recipe);
  trial.samples_.resize(recipe.slots.size());
  KILN_ASSIGN_OR_RETURN(trial.sums_, device.Take(kDifferenceSums * SizeOf(Type::kC64)));
  std::vector<std::pair<std::shared_ptr<const Executable>*, Baking>> baking;
  for (int i = 0; i < std::ssize(recipe.slots); ++i) {
    const Slot& slot = recipe.slots[i];
    Sample& sample = trial.samples_[i];
    KILN_ASSIGN_OR_RETURN(sample.bytes, TouchedBytes(slot, {}, job.batch));
    if (sample.bytes.empty()) continue;
    sample.bytes.begin -= sample.bytes.begin & (kVectorBytes - 1);
    KILN_ASSIGN_OR_RETURN(sample.data, device.TakeZeroed(sample.bytes.size()));
    if (slot.type != Type::kI64) {
      baking.emplace_back(
          &sample.fill,
          StartBaking(device, FillRecipe(job.problem, recipe, i, sample.bytes, device.spec())));
    }
    if (!slot.written) continue;
    KILN_ASSIGN_OR_RETURN(sample.expected, device.TakeZeroed(sample.bytes.size()));
    baking.emplace_back(
        &sample.compare,
        StartBaking(device, DifferenceRecipe(slot.type, sample.bytes, device.spec())));
  }
  for (auto& [target, pending] : baking) {
    KILN_ASSIGN_OR_RETURN(*target, pending.get());
  }
  KILN_RETURN_IF_ERROR(trial.Refill(true));
  KILN_RETURN_IF_ERROR(trial.RunJob(reference, 1));
  for (Sample& sample : trial.samples_) {
    if (sample.expected) std::swap(sample.data, sample.expected);
  }
  return trial;
}

absl::Status Trial::RunAndWait(const Run& run, int times) {
  std::vector<Run> runs(times, run);
  absl::Status status;
  for (Run& one : runs) {
    if (status.ok()) status = queue_.Issue(one);
  }
  status.Update(queue_.Finish());
  return status;
}

absl::Status Trial::Refill(bool inputs_too) {
  for (const Sample& sample : samples_) {
    if (!sample.fill || !(inputs_too || sample.expected)) continue;
    KILN_RETURN_IF_ERROR(RunAndWait({sample.fill.get(), {sample.In(sample.data)}}));
  }
  return absl::OkStatus();
}

absl::Status Trial::RunJob(const Executable& executable, int times) {
  Run run{.executable = &executable, .batch = job_.batch, .scalars = job_.scalars};
  for (const Sample& sample : samples_) run.slots.push_back(sample.In(sample.data));
  return RunAndWait(run, times);
}

absl::Status Trial::Check(const Executable& variant) {
  KILN_RETURN_IF_ERROR(Refill(true));
  KILN_RETURN_IF_ERROR(RunJob(variant, 1));
  std::vector<std::array<float, 2>> sums(kDifferenceSums);
  for (const Sample& sample : samples_) {
    if (!sample.expected) continue;
    KILN_RETURN_IF_ERROR(
        RunAndWait({sample.compare.get(),
                    {sample.In(sample.data), sample.In(sample.expected), {sums_.get()}}}));
    KILN_RETURN_IF_ERROR(queue_.Read(*sums_, 0, std::as_writable_bytes(std::span(sums))));
    KILN_RETURN_IF_ERROR(queue_.Finish());
    double wrong = 0;
    double whole = 0;
    for (const auto& [wrong_part, whole_part] : sums) {
      wrong += wrong_part;
      whole += whole_part;
    }
    if (!(wrong <= tolerance_ * tolerance_ * whole)) {
      return absl::DataLossError(
          fmt::format("wrong result: relative error {:.2g}", std::sqrt(wrong / whole)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<double> Trial::Time(const Executable& variant, double best) {
  double fastest = INFINITY;
  int calls = 1;
  for (int round = 0; round <= kRounds; ++round) {
    KILN_RETURN_IF_ERROR(Refill(false));
    const auto start = std::chrono::steady_clock::now();
    KILN_RETURN_IF_ERROR(RunJob(variant, calls));
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    fastest = std::min(fastest, took.count() / calls);
    if (fastest > kHopelessRatio * best && took.count() > kRoundSeconds / 2) break;
    calls = static_cast<int>(std::ceil(kRoundSeconds / fastest));
  }
  return fastest;
}

}  // namespace kiln::runtime
