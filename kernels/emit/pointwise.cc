#include "kernels/emit/pointwise.h"

#include <utility>

#include "kernels/core/types.h"
#include "kernels/emit/arithmetic.h"

namespace kiln::emit {
namespace {

using Op = Pointwise::Op;

// A step that is a function of x alone: its name, and its body for an x of `type`.
struct Function {
  std::string_view name;
  std::string body;
};

Function FunctionOf(Op op, Type type) {
  switch (op) {
    case Op::kMagnitude:
      return {"magnitude", IsComplex(type) ? "hypot(x.x, x.y)" : "fabs(x)"};
    case Op::kPower:
      return {"power", IsComplex(type) ? "x.x * x.x + x.y * x.y" : "x * x"};
    case Op::kRelu:
      return {"relu", "x < 0 ? 0 : x"};
    case Op::kGelu:
      return {"gelu", fmt::format("x * {} * erfc(x * {})", Literal(0.5, type),
                                  Literal(-0.70710678118654752440, type))};
    case Op::kSigmoid:
      return {"sigmoid", "1 / (1 + exp(-x))"};
    case Op::kTanh:
      return {"tanh", "tanh(x)"};
    default:
      return {};
  }
}

// `type`'s kind, real or complex, in the precision of `result`.
Type InPrecisionOf(Type result, Type type) { return IsComplex(type) ? result : RealOf(result); }

// A real factor costs half as much, and keeps an infinite part from making the other NaN.
Type FactorType(const PointwiseStep& step) {
  const Coefficient& value = step.value;
  const bool real =
      value.factor.imag() == 0 && (!value.scalar || value.part == Coefficient::Part::kReal);
  return real ? RealOf(step.type) : step.type;
}

std::string Product(std::string_view a, Type a_type, std::string_view b, Type b_type, Type result) {
  const std::string left = Convert(a, a_type, InPrecisionOf(result, a_type));
  const std::string right = Convert(b, b_type, InPrecisionOf(result, b_type));
  if (IsComplex(a_type) && IsComplex(b_type)) {
    return fmt::format("mul_{}({}, {})", ValueName(result), left, right);
  }
  const Type type = IsComplex(a_type) || IsComplex(b_type) ? result : RealOf(result);
  return Convert(fmt::format("(({}) * ({}))", left, right), type, result);
}

}  // namespace

PointwiseChain::PointwiseChain(KernelBuilder& kernel, std::string prefix,
                               std::span<const PointwiseStep> steps, Type input_type)
    : prefix_(std::move(prefix)), input_type_(input_type), steps_(steps.begin(), steps.end()) {
  Type type = input_type;
  for (size_t index = 0; index < steps_.size(); ++index) {
    const PointwiseStep& step = steps_[index];
    std::string name = fmt::format("{}{}", prefix_, index);
    if (step.operand) {
      Operand operand = *step.operand;
      if (step.op == Op::kMultiplyConjugate) operand.conjugate = !operand.conjugate;
      operands_.emplace_back(kernel, std::move(name), std::move(operand), Access::kRead);
    } else if (step.op == Op::kScale) {
      kernel.Scalar(std::move(name), step.value, FactorType(step));
    } else if (step.op == Op::kConvert) {
      IncludeNarrowing(kernel, step.type);
    } else {
      const Function function = FunctionOf(step.op, type);
      kernel.Include(fmt::format("{0} {1}_{2}({2} x) {{ return {3}; }}", ValueName(RealOf(type)),
                                 function.name, ValueName(type), function.body));
    }
    if (IsComplex(step.type)) IncludeArithmetic(kernel, step.type);
    type = step.type;
  }
}

Type PointwiseChain::result_type() const {
  return steps_.empty() ? input_type_ : steps_.back().type;
}

std::string PointwiseChain::Apply(std::string_view value, std::string_view item,
                                  const IndexOf& index_of) const {
  std::string x(value);
  Type type = input_type_;
  auto access = operands_.begin();
  for (size_t index = 0; index < steps_.size(); ++index) {
    const PointwiseStep& step = steps_[index];
    if (step.operand) {
      const Type other_type = step.operand->type;
      const std::string other =
          access->Load(fmt::format("{} + ({})", access->ItemStart(item),
                                   index_of(static_cast<int>(index), step.operand->layout)));
      ++access;
      x = step.op == Op::kAdd ? fmt::format("(({}) + {})", Convert(x, type, step.type),
                                            Convert(other, other_type, step.type))
                              : Product(x, type, other, other_type, step.type);
    } else if (step.op == Op::kScale) {
      x = Product(x, type, fmt::format("{}{}", prefix_, index), FactorType(step), step.type);
    } else if (step.op == Op::kConvert) {
      x = Convert(x, type, step.type);
      // After the last step the store rounds.
      if (index + 1 < steps_.size()) x = Widen(Narrow(x, step.type), step.type);
    } else {
      x = Convert(fmt::format("{}_{}({})", FunctionOf(step.op, type).name, ValueName(type), x),
                  RealOf(type), step.type);
    }
    type = step.type;
  }
  return x;
}

}  // namespace kiln::emit
