// Loads and stores of an Operand: element type, planar parts, conjugation and batch offsets.
#pragma once

#include <string>
#include <string_view>

#include "kernels/core/operand.h"
#include "kernels/emit/kernel_builder.h"

namespace kiln::emit {

// `value`, a ValueName(from), as a ValueName(to). Complex to real keeps the real part.
std::string Convert(std::string_view value, Type from, Type to);

// Declares the operand's parameters in `kernel`. Indices count elements from `layout.offset`; the
// caller applies the strides, as constants or as arguments.
class OperandAccess {
 public:
  OperandAccess(KernelBuilder& kernel, std::string name, Operand operand, Access access,
                bool exclusive = true);

  const Operand& operand() const { return operand_; }
  // The typed pointer, for vector and asynchronous copies.
  const std::string& pointer() const { return name_; }

  // A `long` expression: the index at which batch item `item` starts.
  std::string ItemStart(std::string_view item) const;
  // An expression of ValueName(operand().type).
  std::string Load(std::string_view index) const;
  // A statement. `value` is a ValueName(operand().type).
  std::string Store(std::string_view index, std::string_view value) const;

 private:
  std::string name_;
  Operand operand_;
};

}  // namespace kiln::emit
