#include "kernels/core/operand.h"

#include <utility>

namespace kiln {

Operand Operand::Transposed() const {
  Operand result = WithLayout(layout.Swapped(0, 1));
  result.structure.triangle =
      structure.triangle == Triangle::kLower ? Triangle::kUpper : Triangle::kLower;
  if (structure.band) std::swap(result.structure.band->below, result.structure.band->above);
  return result;
}

Operand Operand::Conjugated() const {
  Operand result = *this;
  result.conjugate = IsComplex(type) && !conjugate;
  return result;
}

Operand Operand::Sliced(int axis, int64_t begin, int64_t extent) const {
  return WithLayout(layout.Sliced(axis, begin, extent));
}

Operand Operand::WithLayout(Layout other) const {
  Operand result = *this;
  result.layout = std::move(other);
  return result;
}

}  // namespace kiln
