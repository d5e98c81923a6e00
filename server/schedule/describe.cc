#include "server/schedule/describe.h"

#include <algorithm>
#include <future>
#include <utility>

#include "server/schedule/job_operation.h"

namespace kiln::schedule {
namespace {

absl::StatusOr<std::vector<OperandUse>> UsesOf(const Recipe& recipe,
                                               std::span<const Binding> bindings, int64_t batch) {
  if (!bindings.empty()) KILN_RETURN_IF_ERROR(CheckOperandCount(recipe, bindings.size()));
  std::vector<OperandUse> uses;
  for (size_t i = 0; i < recipe.slots.size(); ++i) {
    const Slot& slot = recipe.slots[i];
    KILN_ASSIGN_OR_RETURN(const Range bytes,
                          TouchedBytes(slot, bindings.empty() ? Binding{} : bindings[i], batch));
    const View view = slot.views.empty() ? View{slot.type, {{{0, 1}}}} : slot.views.back();
    uses.push_back({.name = slot.name,
                    .type = view.type,
                    .shape = view.layout.Shape(),
                    .bytes = bytes,
                    .needs_contents = !bytes.empty() && NeedsContents(slot, batch),
                    .written = !bytes.empty() && slot.written});
  }
  return uses;
}

int64_t ScratchBytes(const Recipe& recipe, const DeviceSpec& device, int64_t batch) {
  const int64_t items = runtime::Pace::Of(recipe, device).SliceItems(batch);
  int64_t bytes = 0;
  for (const Scratch& region : recipe.scratch)
    bytes += region.fixed_bytes + region.bytes_per_item * items;
  return bytes;
}

absl::StatusOr<Plans::Executable> BakeInTurn(Facilities& facilities, Tenant& tenant,
                                             const PlanRequest& request, const Recipe& recipe) {
  const auto result = std::make_shared<std::promise<absl::StatusOr<Plans::Executable>>>();
  auto baked = result->get_future();
  tenant.Bake(facilities.bakers,
              [&, result] { result->set_value(facilities.plans.Bake(request, recipe)); });
  return baked.get();
}

}  // namespace

absl::StatusOr<JobDescription> DescribeJob(Facilities& facilities, Tenant& tenant, const Job& job,
                                           int device, bool bake) {
  const PerOperand<Binding> bindings = BindingsOf(job);
  KILN_ASSIGN_OR_RETURN(const JobClass job_class, ClassOf(bindings, job.batch, job.scalars));
  PlanRequest request{*job.plan, device, job_class, bindings};
  JobDescription description{.device = device};
  const Plans::Executable baked = facilities.plans.FindBaked(request);
  if (baked) {
    description.recipe = {baked, &baked->recipe};
  } else {
    KILN_ASSIGN_OR_RETURN(Recipe recipe, facilities.plans.RecipeFor(request));
    description.recipe = std::make_shared<Recipe>(std::move(recipe));
  }
  const Recipe& recipe = *description.recipe;
  KILN_ASSIGN_OR_RETURN(description.operands, UsesOf(recipe, bindings, job.batch));
  description.scratch_bytes = ScratchBytes(recipe, facilities.specs[device], job.batch);
  if (bake && !baked)
    KILN_RETURN_IF_ERROR(BakeInTurn(facilities, tenant, request, recipe).status());
  return description;
}

}  // namespace kiln::schedule
