#include "server/runtime/trial.h"

#include <gtest/gtest.h>

#include "kernels/plan/plan.h"
#include "server/runtime/device.h"

namespace kiln::runtime {
namespace {

TEST(Trial, RejectsAVariantWithAnotherResult) {
  const Options options;
  KernelStore store(options, [](double /*seconds*/) {});
  const auto devices = *Device::OpenAll(options, store, {[](const std::string&) {}, [] {}});
  Device& device = *devices.front();
  const auto bake = [&](const Problem& problem) {
    return *device.Bake(*MakeRecipe(problem, {}, device.spec(), {}));
  };
  const Problem problem = Fft{.shape = {4}};
  const TuningJob job{.problem = problem, .batch = 100};
  const auto right = bake(problem);
  const auto slightly_wrong = bake(Fft{.shape = {4}, .scale = 1.001});
  const absl::Status status = device.WithSpareQueue([&](Queue& queue) {
    Trial trial = *Trial::Create(device, queue, job, *right);
    EXPECT_EQ(trial.Check(*slightly_wrong).message(), "wrong result: relative error 0.001");
    return trial.Check(*right);
  });
  EXPECT_EQ(status, absl::OkStatus());
}

}  // namespace
}  // namespace kiln::runtime
