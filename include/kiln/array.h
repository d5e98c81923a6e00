// Element types and array descriptions, shared by every kind of problem.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <vector>

namespace kiln {

// Complex types are named by their total bits, as in NumPy: kC64 is a pair of f32.
enum class Type : uint8_t { kF32, kF64, kC64, kC128, kF16, kC32, kBF16, kI64 };

constexpr int64_t SizeOf(Type type) {
  switch (type) {
    case Type::kF16:
    case Type::kBF16:
      return 2;
    case Type::kF32:
    case Type::kC32:
      return 4;
    case Type::kC128:
      return 16;
    default:
      return 8;
  }
}

constexpr bool IsComplex(Type type) {
  return type == Type::kC32 || type == Type::kC64 || type == Type::kC128;
}

// Where the elements of one batch item lie, counted in elements from the operand's offset, which is
// the position of element [0, ..., 0] of the first item.
struct Array {
  // Empty: the shape that the problem implies.
  std::vector<int64_t> shape;
  // Empty: dense, with the last axis fastest.
  std::vector<int64_t> strides;
  // From one batch item to the next. Unset: items follow each other, except that the batch shares
  // one filter, window or other side operand.
  std::optional<int64_t> distance;
  // Real and imaginary parts are two operands, one after the other, with the same strides.
  bool planar = false;
};

// An elementwise step. It runs inside the load or store of a neighbouring kernel.
struct Pointwise {
  enum class Op : uint8_t {
    kScale,              // x * value
    kMultiply,           // x * operand
    kMultiplyConjugate,  // x * conj(operand)
    kAdd,                // x + operand
    kMagnitude,          // |x|
    kPower,              // |x|^2
    kConvert,            // x as `type`; complex to real keeps the real part
    kRelu,
    kGelu,
    kSigmoid,
    kTanh,
  };
  Op op = Op::kScale;
  std::complex<double> value = 1;
  // The operand's type, or kConvert's result. Unset: the type of x.
  std::optional<Type> type;
  // Broadcast against x by NumPy's rules.
  Array operand;
};

}  // namespace kiln
