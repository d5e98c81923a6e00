#include "kernels/plan/sample.h"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <variant>

#include "kernels/core/recipe_builder.h"
#include "kernels/core/types.h"
#include "kernels/emit/operand_access.h"

namespace kiln {
namespace {

constexpr int kGroupSize = 64;
constexpr Grid kWholeDevice{.group_size = kGroupSize,
                            .work_per_item = kDifferenceSums / kGroupSize};

// Declares an operand as the real numbers in `bytes`.
absl::StatusOr<emit::OperandAccess> AddReals(emit::KernelBuilder& kernel, const std::string& name,
                                             Type type, Range bytes, Access access) {
  const int64_t size = SizeOf(RealOf(type));
  const Layout layout{{{bytes.size() / size, 1}}, bytes.begin / size};
  KILN_ASSIGN_OR_RETURN(Operand operand,
                        kernel.recipe().AddOperand(name, {RealOf(type), layout, access}, 0));
  return emit::OperandAccess(kernel, name, std::move(operand), access);
}

void OpenLoop(emit::KernelBuilder& kernel, const emit::OperandAccess& reals) {
  kernel.Long("count", reals.operand().layout.Count());
  kernel.body().Open("for (long i = get_global_id(0); i < count; i += get_global_size(0))");
}

bool IsSolve(const Problem& problem) {
  const auto* blas = std::get_if<Blas>(&problem);
  return blas != nullptr && (blas->routine == Routine::kTrsm || blas->routine == Routine::kTrsv);
}

}  // namespace

absl::StatusOr<Recipe> FillRecipe(const Problem& problem, const Recipe& recipe, int slot,
                                  Range bytes, const DeviceSpec& device) {
  const Slot& target = recipe.slots[slot];
  const Layout& layout = target.views.front().layout;
  const bool triangle = IsSolve(problem) && slot == 0 && layout.rank() == 2;
  const Type real = RealOf(target.type);
  const int64_t parts = IsComplex(target.type) ? 2 : 1;

  const Tuning untuned;
  RecipeBuilder builder(device, untuned, {});
  emit::KernelBuilder kernel(builder, "fill_sample");
  KILN_ASSIGN_OR_RETURN(const auto data, AddReals(kernel, "data", real, bytes, Access::kWrite));
  kernel.Int("seed", slot + 1);
  kernel.Scalar("scale", Coefficient::Constant(triangle ? 1.0 / layout.extent(0) : 1), Type::kF32);
  kernel.Long("diagonal_step", triangle ? parts * (layout.stride(0) + layout.stride(1)) : 0);
  kernel.Long("item_size", std::max<int64_t>(target.distance_bytes / SizeOf(real), 1));
  OpenLoop(kernel, data);
  emit::Source& body = kernel.body();
  body.Text(R"(ulong bits = (i + ((ulong)seed << 48)) * 0x9E3779B97F4A7C15UL;
bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9UL;
float value = scale * 0x1p-31f * (int)(bits >> 32);
if (diagonal_step > 0 && i % item_size % diagonal_step == 0) value += 1;)");
  body.Text(data.Store("i", emit::Convert("value", Type::kF32, real)));
  body.Close();
  kernel.Launch(kWholeDevice);
  return std::move(builder).Finish();
}

absl::StatusOr<Recipe> DifferenceRecipe(Type type, Range bytes, const DeviceSpec& device) {
  const Tuning untuned;
  RecipeBuilder builder(device, untuned, {});
  emit::KernelBuilder kernel(builder, "compare_samples");
  // An index is compared by its halves' bits, which is exact enough to tell a wrong one.
  const bool indices = type == Type::kI64;
  const Type real = indices ? Type::kF32 : RealOf(type);
  KILN_ASSIGN_OR_RETURN(const auto ours, AddReals(kernel, "ours", real, bytes, Access::kRead));
  KILN_ASSIGN_OR_RETURN(const auto right, AddReals(kernel, "right", real, bytes, Access::kRead));
  KILN_ASSIGN_OR_RETURN(const auto sums,
                        AddReals(kernel, "sums", Type::kF32,
                                 {0, kDifferenceSums * SizeOf(Type::kC64)}, Access::kWrite));
  const auto load = [&](const emit::OperandAccess& from) {
    return indices ? fmt::format("as_int({})", from.Load("i")) : from.Load("i");
  };
  emit::Source& body = kernel.body();
  body.Line("float wrong = 0, whole = 0;");
  OpenLoop(kernel, ours);
  body.Line("const {} expected = {};", emit::ValueName(real), load(right));
  body.Line("if (!isfinite(expected)) continue;");
  body.Line("const float difference = {} - expected;", load(ours));
  body.Line("wrong += difference * difference;");
  body.Line("whole += (float)expected * (float)expected;");
  body.Close();
  body.Text(sums.Store("2 * get_global_id(0)", "wrong"));
  body.Text(sums.Store("2 * get_global_id(0) + 1", "whole"));
  kernel.Launch(kWholeDevice);
  return std::move(builder).Finish();
}

double SampleTolerance(const Problem& problem, const Recipe& recipe) {
  const auto* blas = std::get_if<Blas>(&problem);
  double tolerance = blas != nullptr && blas->math == Math::kTf32 ? 2e-3 : 0;
  for (const Slot& slot : recipe.slots) {
    const Type real = RealOf(slot.type);
    if (real == Type::kF64) tolerance = std::max(tolerance, 1e-13);
    if (real == Type::kF32) tolerance = std::max(tolerance, 2e-5);
    if (real == Type::kF16) tolerance = std::max(tolerance, 2e-3);
    if (real == Type::kBF16) tolerance = std::max(tolerance, 1.6e-2);
  }
  return tolerance;
}

}  // namespace kiln
