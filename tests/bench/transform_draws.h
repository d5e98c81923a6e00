// Random cases of transforms and of the plans that are built on them.
#pragma once

#include <string>

#include "tests/bench/dice.h"

namespace kiln::bench {

// What cuFFT does too, in a batch that fills `input_bytes`.
std::string DrawFft(Dice& dice, int index, int64_t input_bytes);

// Most of these fill `input_bytes`. Some are a few items, and some ten times as large.
// A transform of any kind, layout and precision.
std::string DrawAnyKind(Dice& dice, int64_t input_bytes);
std::string DrawConvolution(Dice& dice, int64_t input_bytes);
std::string DrawStft(Dice& dice, int64_t input_bytes);
std::string DrawPipeline(Dice& dice, int64_t input_bytes);

}  // namespace kiln::bench
