// Roots of unity inside a kernel: a few table entries, and products of them.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <string>

#include "kernels/fft/code.h"

namespace kiln::fft {

using TableEntries = std::function<std::complex<double>(int64_t index)>;
// A table of c64 or c128. `make` runs only if the table is not on the device yet.
Table ComplexTable(const std::string& key, Type type, int64_t count,
                   std::function<TableEntries()> make);

// Below, W(n) is exp(-2 pi i / n).

// W(order)^exponent. Exponents that differ by a constant share their table entries.
Value Root(Code& code, int64_t order, const Index& exponent);

// W(order)^(a * b), for two coordinates of `point`.
Value RootOfProduct(Code& code, int64_t order, Index a, Index b, const Point& point);

// W(radix * span)^(position * k), for a position below `span` and 0 < k < radix.
Value StageTwiddle(Code& code, int radix, int64_t span, const Index& position, int k);

}  // namespace kiln::fft
