// One call, run by the daemon and by OpenBLAS on the same data.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "kiln/client.h"

namespace kiln::test {

using Number = std::complex<double>;
// Fills what a routine must never read.
inline constexpr Number kUnused{NAN, NAN};

// One item of an operand. What the routine must not look at is NaN.
struct Values {
  Type type = Type::kF32;
  std::vector<Number> elements;
};

struct Item {
  std::vector<Values> operands;
  std::vector<Number> scalars;
};

class Draws {
 public:
  explicit Draws(uint64_t seed) : engine_(seed) {}
  int64_t Between(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }
  bool OneIn(int64_t n) { return Between(1, n) == 1; }
  template <typename Enum>
  Enum UpTo(Enum last) {
    return static_cast<Enum>(Between(0, static_cast<int>(last)));
  }
  // With parts in [-1, 1], exact in `type`.
  Number Value(Type type);

 private:
  std::mt19937_64 engine_;
};

// Data for a call whose leading dimensions are still unset. `padding` is added to each.
Item DrawItem(Blas& blas, const std::vector<Number>& scalars, int64_t padding, Draws& draws);
// Which of the routine's scalars are real.
std::vector<bool> RealScalars(Routine routine);
// Runs the call in c128, with OpenBLAS where it has the routine.
void RunReference(const Blas& blas, Item& item);

// A random legal call with these sizes: flags, increments, scalars, offsets and batch are drawn.
// With `plain`, increments are 1 and scalars are not zero.
testing::AssertionResult AgreesWithReference(const Client& client, Blas blas, Draws& draws,
                                             bool plain = false, std::optional<int64_t> batch = {});

// Runs `work` on a daemon whose device is Oclgrind, and fails the test if that reports a fault.
void UnderOclgrind(const std::function<void(const Client&)>& work);

std::vector<std::byte> Encode(const Values& values);
std::vector<Number> Decode(const std::vector<std::byte>& bytes, Type type);

inline bool IsOneOf(Routine routine, std::initializer_list<Routine> routines) {
  return std::ranges::find(routines, routine) != routines.end();
}
inline bool IsTransposed(Transpose op) {
  return op == Transpose::kTranspose || op == Transpose::kConjugateTranspose;
}

}  // namespace kiln::test
