#include "kernels/blas/call.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/signature/routines.h"

namespace kiln::blas {
namespace {

using Form = BlasArray::Form;
using Use = BlasArray::Use;
using enum Routine;

// One work-item writes all of a vector whose increment is 0.
constexpr int64_t kMaxInOrder = 65536;

template <typename Enum>
absl::Status CheckEnum(std::string_view field, Enum value, Enum last) {
  if (value <= last) return absl::OkStatus();
  return Invalid(field, "{} is not one of its values", static_cast<int>(value));
}

Type NaturalResult(Routine routine, Type type) {
  if (KindOf(routine) == RoutineKind::kSearch) return Type::kI64;
  return routine == kNrm2 || routine == kAsum ? RealOf(type) : type;
}

absl::Status CheckResultType(const Blas& blas) {
  const Type natural = NaturalResult(blas.routine, blas.type);
  const Type result = blas.result_type.value_or(natural);
  const bool reduces = KindOf(blas.routine) == RoutineKind::kReduction;
  const bool widens = reduces || blas.routine == kGemm || blas.routine == kConvgemm;
  if (result == natural || (widens && result == ComputeTypeOf(natural)) ||
      (reduces && result == (IsComplex(natural) ? Type::kC128 : Type::kF64))) {
    return absl::OkStatus();
  }
  return Invalid("result_type", "this routine cannot give {} from {}", NameOf(result),
                 NameOf(blas.type));
}

absl::StatusOr<Layout> VectorLayout(const Blas& blas, const BlasArray& array) {
  const int64_t step = array.step.value_or(1);
  if (step < -kMaxElements || step > kMaxElements) {
    return Invalid(array.step_name, "{} is too large", step);
  }
  if (step == 0 && LevelOf(blas.routine) == 2) return Invalid(array.step_name, "must not be 0");
  if (step == 0 && array.use != Use::kRead && array.rows > kMaxInOrder) {
    return Invalid(array.step_name, "an output's increment can be 0 only for n up to {}",
                   kMaxInOrder);
  }
  const Layout forwards{{{array.rows, std::abs(step)}}};
  KILN_RETURN_IF_ERROR(forwards.Validate(array.name));
  return step < 0 ? forwards.Reversed(0) : forwards;
}

absl::StatusOr<Layout> LayoutOf(const Blas& blas, const BlasArray& array) {
  if (array.form == Form::kVector || array.form == Form::kResult) return VectorLayout(blas, array);
  if (array.form == Form::kPacked) {
    const int64_t n = array.rows;
    if (n > 2 * kMaxElements / (n + 1)) return Invalid("n", "{} is too large", n);
    return Layout{{{n * (n + 1) / 2, 1}}};
  }
  const Lines lines = array.LinesIn(blas.order);
  if (const int64_t least = std::max<int64_t>(lines.length, 1); lines.pitch < least) {
    return Invalid(array.step_name, "must be at least {}, not {}", least, lines.pitch);
  }
  const Layout layout{{{lines.count, lines.pitch}, {lines.length, 1}}};
  KILN_RETURN_IF_ERROR(layout.Validate(array.name));
  return blas.order == Order::kRowMajor ? layout : layout.Swapped(0, 1);
}

// From one item to the next, when they follow each other.
int64_t SpanOf(const Blas& blas, const BlasArray& array, const Layout& layout) {
  if (layout.rank() == 1)
    return layout.extent(0) * std::max<int64_t>(std::abs(layout.stride(0)), 1);
  const Lines lines = array.LinesIn(blas.order);
  return lines.count * lines.pitch;
}

absl::Status DeclareArray(Call& call, const BlasArray& array) {
  const Blas& blas = call.blas;
  KILN_ASSIGN_OR_RETURN(Layout layout, LayoutOf(blas, array));
  View view{blas.type, layout, array.use == Use::kRead ? Access::kRead : Access::kReadWrite};
  if (array.use != Use::kRead) {
    view.type = blas.result_type.value_or(NaturalResult(blas.routine, blas.type));
  }
  const bool unread =
      array.weight && !blas.scalar_arrays && call.IsZero(call.scalars[*array.weight]);
  if (array.use == Use::kWrite || (array.use == Use::kUpdate && unread)) {
    view.access = Access::kWrite;
  }
  if (call.empty || (array.use == Use::kRead && unread)) {
    view.layout = {{{0, 1}}};
  } else if (layout.rank() == 1 && layout.stride(0) == 0) {
    view.layout.axes[0].extent = std::min<int64_t>(layout.extent(0), 1);
    // It is stored to many times, where kWrite promises only final values.
    if (view.access == Access::kWrite) view.access = Access::kReadWrite;
  }
  const int64_t distance =
      DistanceOf(blas, call.operands.size()).value_or(SpanOf(blas, array, layout));
  KILN_ASSIGN_OR_RETURN(const Operand operand,
                        call.recipe.AddOperand(std::string(array.name), std::move(view), distance));
  call.operands.push_back(operand.WithLayout(std::move(layout)));
  return absl::OkStatus();
}

absl::Status DeclareScalarArrays(Call& call) {
  const Type type = ComputeTypeOf(call.blas.type);
  for (const BlasScalar& scalar : call.signature.scalars) {
    KILN_ASSIGN_OR_RETURN(
        Operand array,
        call.recipe.AddOperand(std::string(scalar.name),
                               {scalar.real ? RealOf(type) : type, {{{1, 1}}}, Access::kRead},
                               DistanceOf(call.blas, call.operands.size() + call.scalars.size())));
    call.scalars.push_back({.array = std::move(array)});
  }
  return absl::OkStatus();
}

}  // namespace

StoredMatrix Call::Stored(int array) const {
  const BlasArray& shape = signature.arrays[array];
  const bool by_rows = blas.order == Order::kRowMajor;
  StoredMatrix matrix{.storage = operands[array],
                      .lines = by_rows ? shape.rows : shape.columns,
                      .positions = by_rows ? shape.columns : shape.rows,
                      .pitch = shape.LinesIn(blas.order).pitch,
                      .lines_are_rows = by_rows};
  matrix.before = matrix.lines;
  matrix.after = matrix.positions;
  if (shape.form == Form::kBand) {
    matrix.before = by_rows ? shape.below : shape.above;
    matrix.after = by_rows ? shape.above : shape.below;
    matrix.storage.layout.offset += matrix.before;
    --matrix.pitch;
  } else if (shape.form != Form::kGeneral) {
    // Whether the lines end at the diagonal.
    const bool leading = (blas.uplo == Triangle::kLower) == by_rows;
    (leading ? matrix.after : matrix.before) = 0;
    if (shape.form == Form::kPacked) {
      matrix.pitch = leading ? 0 : matrix.lines;
      matrix.curve = leading ? 1 : -1;
    }
  }
  return matrix;
}

absl::Status CheckFields(const Blas& blas) {
  for (const absl::Status& status :
       {CheckEnum("routine", blas.routine, kLastRoutine), CheckEnum("type", blas.type, Type::kI64),
        CheckEnum("result_type", blas.result_type.value_or(Type::kF32), Type::kI64),
        CheckEnum("order", blas.order, Order::kRowMajor),
        CheckEnum("trans_a", blas.trans_a, Transpose::kConjugate),
        CheckEnum("trans_b", blas.trans_b, Transpose::kConjugate),
        CheckEnum("side", blas.side, Side::kRight), CheckEnum("uplo", blas.uplo, Triangle::kUpper),
        CheckEnum("diag", blas.diag, Diagonal::kUnit), CheckEnum("math", blas.math, Math::kTf32)}) {
    KILN_RETURN_IF_ERROR(status);
  }
  if (blas.type == Type::kC32 || blas.type == Type::kI64) {
    return Invalid("type", "BLAS takes f32, f64, c64, c128, f16 or bf16, not {}",
                   NameOf(blas.type));
  }
  for (const auto& [field, size] : std::initializer_list<std::pair<std::string_view, int64_t>>{
           {"m", blas.m}, {"n", blas.n}, {"k", blas.k}, {"kl", blas.kl}, {"ku", blas.ku}}) {
    if (size < 0) return Invalid(field, "must not be negative, but is {}", size);
    if (size > kMaxElements) return Invalid(field, "{} is more than {}", size, kMaxElements);
  }
  if (!blas.epilogue.empty() && blas.routine != kGemm && blas.routine != kConvgemm) {
    return Invalid("epilogue", "only GEMM and CONVGEMM take one");
  }
  if (std::ssize(blas.epilogue) > kMaxSteps) {
    return Invalid("epilogue", "it has at most {} steps", kMaxSteps);
  }
  if (!TakesItsTranspose(blas)) {
    return Invalid("trans_a",
                   "a complex symmetric update takes no transpose but the plain one, "
                   "and a Hermitian update none but the conjugate one");
  }
  return CheckResultType(blas);
}

std::optional<int64_t> DistanceOf(const Blas& blas, size_t index) {
  if (index >= blas.distances.size()) return {};
  return blas.distances[index];
}

absl::Status CheckDistanceCount(const Blas& blas, size_t operands) {
  if (blas.distances.empty() || blas.distances.size() == operands) return absl::OkStatus();
  return Invalid("distances", "needs one for each of the routine's {} operands, but has {}",
                 operands, blas.distances.size());
}

absl::StatusOr<Call> Declare(const Blas& blas, RecipeBuilder& recipe) {
  Call call{blas, recipe, SignatureOf(blas)};
  const BlasSignature& signature = call.signature;
  call.empty = IsEmpty(blas, signature);
  KILN_RETURN_IF_ERROR(CheckDistanceCount(
      blas, signature.arrays.size() + (blas.scalar_arrays ? signature.scalars.size() : 0)));
  if (!blas.scalar_arrays) {
    for (const BlasScalar& scalar : signature.scalars) {
      call.scalars.push_back({recipe.AddScalar(
          scalar.default_value, scalar.real || !IsComplex(blas.type) ? Coefficient::Part::kReal
                                                                     : Coefficient::Part::kWhole)});
    }
  }
  for (const BlasArray& array : signature.arrays) KILN_RETURN_IF_ERROR(DeclareArray(call, array));
  if (blas.scalar_arrays) KILN_RETURN_IF_ERROR(DeclareScalarArrays(call));
  return call;
}

absl::StatusOr<std::vector<PointwiseStep>> DeclareEpilogue(const Blas& blas, const Operand& result,
                                                           RecipeBuilder& recipe) {
  std::vector<PointwiseStep> steps;
  Type type = ComputeTypeOf(result.type);
  for (Pointwise step : blas.epilogue) {
    const std::string field = fmt::format("epilogue[{}]", steps.size());
    // The sums are f32 even where the result is stored in 16 bits, as a bias then is by default.
    if (!step.type && step.op != Pointwise::Op::kConvert && type == ComputeTypeOf(result.type)) {
      step.type = result.type;
    }
    KILN_ASSIGN_OR_RETURN(PointwiseStep declared,
                          recipe.AddPointwise(step, type, result.layout.Shape(), field));
    type = declared.type;
    steps.push_back(std::move(declared));
  }
  if (IsComplex(type) && !IsComplex(result.type)) {
    return Invalid("epilogue", "it gives complex values, but the result is {}",
                   NameOf(result.type));
  }
  return steps;
}

}  // namespace kiln::blas
