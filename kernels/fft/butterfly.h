// Straight-line transforms of values in registers.
#pragma once

#include <string>

#include "kernels/fft/code.h"

namespace kiln::fft {

// Includes `void NAME(real2* v)`, which transforms v[0..radix) in place, and returns its name.
std::string IncludeButterfly(Code& code, int radix, bool inverse);

// About how many instructions that function takes for each element.
double ButterflyCost(int radix);

}  // namespace kiln::fft
