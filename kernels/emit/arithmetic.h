// Helper functions that generated kernels share.
#pragma once

#include <string>
#include <string_view>

#include "kernels/emit/kernel_builder.h"

namespace kiln::emit {

// Includes, for V = ValueName(type), real or complex:
//   V mul_V(V a, V b)       a * b
//   V mulc_V(V a, V b)      a * conj(b)
//   V mad_V(V a, V b, V c)  a * b + c
//   V conj_V(V a)
//   R norm_V(V a)           |a|^2
void IncludeArithmetic(KernelBuilder& kernel, Type type);

// Includes the conversions of a 16-bit type, which round to nearest even, for T = NameOf(type):
//   V widen_T(S bits) and S narrow_T(V value), where S = StorageName(type)
// Other types need none.
void IncludeNarrowing(KernelBuilder& kernel, Type type);

// A StorageName(type) as a ValueName(type), and back. They need IncludeNarrowing.
std::string Widen(std::string_view stored, Type type);
std::string Narrow(std::string_view value, Type type);

}  // namespace kiln::emit
