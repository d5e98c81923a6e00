// Problems spelled as short text, for the command line and the benchmark.
#pragma once

#include <cstdint>
#include <string_view>

#include "kiln/problem.h"

namespace kiln {

struct Case {
  Problem problem;
  int64_t batch = 1;
};

inline constexpr int64_t kDefaultCaseBytes = int64_t{512} << 20;

// Reads "HEAD SIZES [xBATCH] [WORD]...", such as "c64 1080x1920 inverse" or "dgemm 8 x100000 nt".
// Without a batch count a BLAS call has one item, and a transform as many as fill `input_bytes`.
// Throws std::invalid_argument. Only the spelling is checked: the daemon validates the problem.
Case ParseCase(std::string_view text, int64_t input_bytes = kDefaultCaseBytes);

// The grammar, for a program's help.
std::string_view CaseHelp();

}  // namespace kiln
