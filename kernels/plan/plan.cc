#include "kernels/plan/plan.h"

#include <utility>
#include <variant>

#include "kernels/blas/plan.h"
#include "kernels/core/recipe_builder.h"
#include "kernels/fft/plan.h"
#include "kernels/plan/pipeline.h"

namespace kiln {
namespace {

struct Planner {
  RecipeBuilder& recipe;
  absl::Status operator()(const Fft& problem) const { return fft::PlanFft(problem, recipe); }
  absl::Status operator()(const Blas& problem) const { return blas::PlanBlas(problem, recipe); }
  absl::Status operator()(const Convolution& problem) const {
    return fft::PlanConvolution(problem, recipe);
  }
  absl::Status operator()(const Stft& problem) const { return fft::PlanStft(problem, recipe); }
  absl::Status operator()(const Pipeline& problem) const { return PlanPipeline(problem, recipe); }
};

}  // namespace

absl::StatusOr<Recipe> MakeRecipe(const Problem& problem, const JobClass& job,
                                  const DeviceSpec& device, const Tuning& tuning) {
  RecipeBuilder builder(device, tuning, job);
  KILN_RETURN_IF_ERROR(std::visit(Planner{builder}, problem));
  KILN_ASSIGN_OR_RETURN(Recipe recipe, std::move(builder).Finish());
  if (job.scalar_count > std::ssize(recipe.default_scalars)) {
    return Invalid("scalars", "the problem takes {}, and the job gives {}",
                   recipe.default_scalars.size(), job.scalar_count);
  }
  return recipe;
}

}  // namespace kiln
