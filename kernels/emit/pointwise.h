// Pointwise steps, fused into a kernel's load or store.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/emit/operand_access.h"

namespace kiln::emit {

// Declares the steps' operands and coefficients in `kernel`, under names that start with `prefix`.
class PointwiseChain {
 public:
  // Gives the current element's index in the operand of steps[step], within its batch item.
  using IndexOf = std::function<std::string(int step, const Layout& layout)>;

  PointwiseChain(KernelBuilder& kernel, std::string prefix, std::span<const PointwiseStep> steps,
                 Type input_type);

  Type result_type() const;
  // An expression of ValueName(result_type()). It names `value` once.
  std::string Apply(std::string_view value, std::string_view item, const IndexOf& index_of) const;

 private:
  std::string prefix_;
  Type input_type_;
  std::vector<PointwiseStep> steps_;
  std::vector<OperandAccess> operands_;
};

}  // namespace kiln::emit
