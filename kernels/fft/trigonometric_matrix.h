// Short cosine and sine transforms, as products with their matrices in registers.
#pragma once

#include <cstdint>
#include <string>

#include "kernels/fft/code.h"
#include "kiln/fft.h"

namespace kiln::fft {

// Past this, a Fourier transform takes fewer instructions.
inline constexpr int64_t kLongestMatrix = 32;

// How a line of n real numbers lies in an array of real2.
enum class Packing : uint8_t {
  kRealParts,
  // Two lines, one in the real and one in the imaginary parts.
  kTwoLines,
  // In n / 2 elements.
  kPairs,
};

// Includes `void NAME(real2* v)`, which transforms in place, and returns its name.
std::string IncludeMatrix(Code& code, Transform transform, int n, bool orthogonalize,
                          Packing packing);

}  // namespace kiln::fft
