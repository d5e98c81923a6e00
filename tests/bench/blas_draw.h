// Random BLAS cases.
#pragma once

#include <string_view>

#include "tests/bench/dice.h"
#include "tests/bench/suite.h"

namespace kiln::bench {

// `family` is "level1", "level2", "level3", or "blas" for GEMM and TRSM alone. A case of levels 1
// and 2 that cuBLAS lacks is large enough to be measured against a copy.
Entry DrawBlas(std::string_view family, Dice& dice);

}  // namespace kiln::bench
