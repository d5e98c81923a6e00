#include "kernels/emit/operand_access.h"

#include <utility>

#include "kernels/core/types.h"
#include "kernels/emit/arithmetic.h"

namespace kiln::emit {

std::string Convert(std::string_view value, Type from, Type to) {
  if (ComputeTypeOf(from) == ComputeTypeOf(to)) return std::string(value);
  const std::string_view real = ValueName(RealOf(to));
  if (!IsComplex(to)) return fmt::format("({})({}){}", real, value, IsComplex(from) ? ".x" : "");
  if (IsComplex(from)) return fmt::format("convert_{}({})", ValueName(to), value);
  return fmt::format("(({0})(({1})({2}), ({1})0))", ValueName(to), real, value);
}

OperandAccess::OperandAccess(KernelBuilder& kernel, std::string name, Operand operand,
                             Access access, bool exclusive)
    : name_(std::move(name)), operand_(std::move(operand)) {
  operand_.conjugate = operand_.conjugate && IsComplex(operand_.type);
  const Type stored = operand_.imaginary ? RealOf(operand_.type) : operand_.type;
  const int64_t offset = operand_.layout.offset;
  kernel.Pointer(name_, operand_.memory, stored, access, offset, exclusive);
  if (operand_.imaginary) {
    kernel.Pointer(name_ + "_imaginary", *operand_.imaginary, stored, access, offset, exclusive);
  }
  if (operand_.listed) {
    kernel.OffsetList(name_ + "_offsets", operand_.memory.index);
  } else {
    kernel.Long(name_ + "_distance", operand_.distance);
  }
  IncludeNarrowing(kernel, stored);
  if (operand_.conjugate) IncludeArithmetic(kernel, operand_.type);
}

std::string OperandAccess::ItemStart(std::string_view item) const {
  return operand_.listed ? fmt::format("{}_offsets[{}]", name_, item)
                         : fmt::format("(({}) * {}_distance)", item, name_);
}

std::string OperandAccess::Load(std::string_view index) const {
  const Type type = operand_.type;
  std::string value = fmt::format("{}[{}]", name_, index);
  if (operand_.imaginary) {
    value = fmt::format("(({})({}, {}))", ValueName(type), Widen(value, RealOf(type)),
                        Widen(fmt::format("{}_imaginary[{}]", name_, index), RealOf(type)));
  } else {
    value = Widen(value, type);
  }
  return operand_.conjugate ? fmt::format("conj_{}({})", ValueName(type), value) : value;
}

std::string OperandAccess::Store(std::string_view index, std::string_view value) const {
  const Type type = operand_.type;
  const std::string stored =
      operand_.conjugate ? fmt::format("conj_{}({})", ValueName(type), value) : std::string(value);
  if (!operand_.imaginary) return fmt::format("{}[{}] = {};", name_, index, Narrow(stored, type));
  return fmt::format("{{ const {0} parts = {1}; {2}[{3}] = {4}; {2}_imaginary[{3}] = {5}; }}",
                     ValueName(type), stored, name_, index, Narrow("parts.x", RealOf(type)),
                     Narrow("parts.y", RealOf(type)));
}

}  // namespace kiln::emit
