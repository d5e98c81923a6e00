#include "server/schedule/plans.h"

#include "kernels/plan/plan.h"

namespace kiln::schedule {
namespace {

// Plans that no session retains.
constexpr int64_t kRecentPlans = 16384;

}  // namespace

Plans::Plans(const Devices& devices, int64_t capacity_bytes)
    : devices_(devices), plans_(kRecentPlans), executables_(capacity_bytes) {}

std::shared_ptr<Plan> Plans::Add(const std::string& id, Problem problem) {
  using Charged = decltype(plans_)::Charged;
  return *plans_.GetOrMake(id, [&]() -> absl::StatusOr<Charged> {
    return Charged{std::make_shared<Plan>(++serials_, std::move(problem)), 1};
  });
}

Plans::Executable Plans::FindBaked(const PlanRequest& request) {
  Key key{request.plan.serial(), request.device, request.job_class};
  for (const bool aligned : {true, false}) {
    key.job.aligned = aligned;
    Executable found = executables_.Find(key);
    if (found && IsAligned(found->recipe, request.bindings) == aligned) {
      hits_.fetch_add(1, std::memory_order_relaxed);
      return found;
    }
  }
  return nullptr;
}

absl::StatusOr<Recipe> Plans::RecipeFor(PlanRequest& request) {
  const runtime::Device& device = *devices_[request.device];
  const auto plan = [&](bool aligned) {
    request.job_class.aligned = aligned;
    return MakeRecipe(request.plan.problem(), request.job_class, device.spec(), *device.tuning());
  };
  KILN_ASSIGN_OR_RETURN(Recipe recipe, plan(true));
  if (IsAligned(recipe, request.bindings)) return recipe;
  return plan(false);
}

absl::StatusOr<Plans::Executable> Plans::Bake(const PlanRequest& request, Recipe recipe) {
  using Charged = decltype(executables_)::Charged;
  return executables_.GetOrMake(
      {request.plan.serial(), request.device, request.job_class}, [&]() -> absl::StatusOr<Charged> {
        KILN_ASSIGN_OR_RETURN(const Executable baked,
                              devices_[request.device]->Bake(std::move(recipe)));
        return Charged{baked, baked->bytes};
      });
}

}  // namespace kiln::schedule
