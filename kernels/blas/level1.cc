#include <utility>

#include "kernels/blas/call.h"
#include "kernels/blas/map.h"
#include "kernels/blas/reduce.h"
#include "kernels/signature/routines.h"

namespace kiln::blas {
namespace {

using enum Routine;

constexpr std::string_view kRotation = R"(const T rotated = real_part(c) * x + scale(s, y);
y = real_part(c) * y - scale(conjugate(s), x);
x = rotated;)";

// The flag says which entries of h are implied, and -2 that h is the identity.
constexpr std::string_view kModifiedRotation = R"(if (!equals(flag, -2)) {
  const R form = real_part(flag);
  const T rotated = (form == 0 ? 1 : real_part(h11)) * x + (form > 0 ? 1 : real_part(h12)) * y;
  y = (form > 0 ? -1 : real_part(h21)) * x + (form == 0 ? 1 : real_part(h22)) * y;
  x = rotated;
})";

// A map over the call's own arrays and scalars, under their names.
Map MapOf(const Call& call, std::string name, std::string_view statement) {
  Map map{.name = std::move(name), .statement = std::string(statement)};
  for (int index = static_cast<int>(call.operands.size()) - 1; index >= 0; --index) {
    const BlasArray& array = call.signature.arrays[index];
    map.arrays.push_back({std::string(array.name), call.operands[index],
                          array.use == BlasArray::Use::kRead ? Access::kRead : Access::kReadWrite});
  }
  for (size_t index = 0; index < call.scalars.size(); ++index) {
    map.factors.emplace_back(call.signature.scalars[index].name, call.scalars[index]);
  }
  return map;
}

void LowerHadamard(const Call& call) {
  const Operand& z = call.operands[2];
  call.recipe.AllowInPlace(call.operands[0], z);
  call.recipe.AllowInPlace(call.operands[1], z);
  if (call.IsZero(call.scalars[0])) {
    PlanScale(z, call.scalars[1], call.recipe);
    return;
  }
  Map map = MapOf(call, "hadamard", "z = weigh(alpha, times(x, y)) + weigh(beta, z);");
  if (call.IsZero(call.scalars[1])) map.arrays.front().access = Access::kWrite;
  PlanMap(std::move(map), call.recipe);
}

}  // namespace

void LowerReduction(const Call& call) {
  using Kind = Reduce::Kind;
  const Routine routine = call.blas.routine;
  Reduce reduce{.term = "x", .x = call.operands.front(), .result = call.operands.back()};
  if (routine == kDot || routine == kDotc) {
    reduce.term = "times(x, y)";
    reduce.y = call.operands[1];
  }
  if (routine == kDotc) reduce.x = reduce.x.Conjugated();
  if (routine == kAsum || routine == kIamax || routine == kIamin)
    reduce.term = "from_real(size_of(x))";
  if (routine == kIamin || routine == kImin) reduce.term.insert(0, "-");
  if (routine == kNrm2) reduce.kind = Kind::kNorm;
  if (KindOf(routine) == RoutineKind::kSearch) reduce.kind = Kind::kIndex;
  PlanReduce(reduce, call.recipe);
}

void LowerMap(const Call& call) {
  const auto map = [&](std::string name, std::string_view statement) {
    PlanMap(MapOf(call, std::move(name), statement), call.recipe);
  };
  switch (call.blas.routine) {
    case kSwap:
      return map("swap", "const T old_x = x;\nx = y;\ny = old_x;");
    case kScal:
      return map("scal", "x = scale(alpha, x);");
    case kCopy:
      return PlanCopy(call.operands[0], call.operands[1], call.recipe);
    case kAxpy:
      if (!call.IsZero(call.scalars[0])) map("axpy", "y += weigh(alpha, x);");
      return;
    case kRot:
      return map("rot", kRotation);
    case kRotm:
      return map("rotm", kModifiedRotation);
    default:
      return LowerHadamard(call);
  }
}

}  // namespace kiln::blas
