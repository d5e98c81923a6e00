// Relations among element types, and integer helpers.
#pragma once

#include <cstdint>
#include <string_view>

#include "kiln/array.h"

namespace kiln {

constexpr Type RealOf(Type type) {
  switch (type) {
    case Type::kC32:
      return Type::kF16;
    case Type::kC64:
      return Type::kF32;
    case Type::kC128:
      return Type::kF64;
    default:
      return type;
  }
}

constexpr Type ComplexOf(Type type) {
  switch (RealOf(type)) {
    case Type::kF16:
      return Type::kC32;
    case Type::kF64:
      return Type::kC128;
    default:
      return Type::kC64;
  }
}

constexpr bool IsDouble(Type type) { return RealOf(type) == Type::kF64; }

// The type in which a kernel holds and computes an element: 16-bit types widen to f32.
constexpr Type ComputeTypeOf(Type type) {
  if (SizeOf(RealOf(type)) > 2) return type;
  return IsComplex(type) ? Type::kC64 : Type::kF32;
}

// "f32", "c64" and so on.
std::string_view NameOf(Type type);

constexpr int64_t CeilDiv(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t RoundUp(int64_t value, int64_t step) { return CeilDiv(value, step) * step; }

}  // namespace kiln
