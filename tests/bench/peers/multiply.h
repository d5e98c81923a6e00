// The step between cuFFT's forward and inverse transforms in a convolution.
#pragma once

#include <cstdint>

namespace kiln::bench {

// Multiplies each of `rows` rows of complex numbers by `filter`, on the default stream.
void MultiplyRows(void* data, const void* filter, int64_t length, int64_t rows, bool is_double);

}  // namespace kiln::bench
