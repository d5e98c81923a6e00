#include "client/routines/arguments.h"

#include <cmath>

namespace kiln::routines {
namespace {

double ValueOf(kilnHalf half) {
  const int exponent = half.bits >> 10 & 31;
  const int fraction = half.bits & 1023;
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return half.bits >> 15 != 0 ? -size : size;
}

}  // namespace

std::complex<double> Scalar::Value() const {
  if (type == Type::kF16) return ValueOf(*static_cast<const kilnHalf*>(address));
  const auto read = [&](const auto* parts) {
    return std::complex<double>(parts[0], IsComplex(type) ? parts[1] : 0);
  };
  return type == Type::kF32 || type == Type::kC64 ? read(static_cast<const float*>(address))
                                                  : read(static_cast<const double*>(address));
}

}  // namespace kiln::routines
