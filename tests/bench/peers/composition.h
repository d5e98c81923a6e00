// Plans of several steps, put together from cuFFT, cuBLAS and elementwise kernels as a user would.
#pragma once

#include <cstddef>
#include <vector>

#include "tests/bench/system.h"

namespace kiln::bench {

// None if the libraries lack a step, as they do for a DCT or a convolution in 16 bits.
std::vector<Call> Compose(const Workload& workload, const std::vector<std::byte*>& operands);

}  // namespace kiln::bench
