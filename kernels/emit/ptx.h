// OpenCL C functions around NVIDIA's instructions. The self-checks and the products share them.
#pragma once

#include <string>
#include <string_view>

#include "kernels/core/device_spec.h"
#include "kiln/array.h"

namespace kiln::emit {

// The functions of a capability, from ptx_*.cl. All need those of kPtx ahead of them, and kWgmma
// comes before kTensorMap.
std::string_view PtxFunctions(Capability capability);

struct WgmmaShape {
  Type type = Type::kF16;
  int columns = 8;
  // Whether a factor's terms lie next to each other in local memory.
  bool a_by_terms = true;
  bool b_by_terms = true;
};

// Defines the macro wgmma(d, a, b, keep): d = a * b + keep * d, for factors of 64 x 16 and
// 16 x `columns` given by describe_factor, and a constant `keep` of 0 or 1. Each warp holds 16 rows
// of d, as a run of the 16 x 8 matrices of ptx_mma.cl.
std::string WgmmaMacro(const WgmmaShape& shape);

}  // namespace kiln::emit
