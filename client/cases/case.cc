#include "client/cases/case.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <stdexcept>

#include "client/cases/families.h"

namespace kiln {
namespace {

Case Parse(const std::string& text, int64_t input_bytes) {
  const std::vector<std::string> parts =
      absl::StrSplit(absl::AsciiStrToLower(text), absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  if (parts.size() < 2) {
    throw std::invalid_argument("expected a head and sizes, as in \"c64 1024\" or \"sgemm 512\"");
  }
  Spelling spelling{.head = parts[0],
                    .sizes = ParseIntegers(parts[1]),
                    .words = Words({parts.begin() + 2, parts.end()})};
  spelling.batch = spelling.words.TakeInteger("x");
  if (std::ranges::min(spelling.sizes) < 1 || spelling.batch.value_or(1) < 1) {
    throw std::invalid_argument("sizes and the batch count must be positive");
  }
  std::optional<Case> parsed = ParseTransformCase(spelling, input_bytes);
  if (!parsed) parsed = ParseBlasCase(spelling);
  if (!parsed) {
    throw std::invalid_argument("'" + spelling.head +
                                "' is neither a type such as c64 nor a routine such as sgemm");
  }
  spelling.words.RequireNoneLeft();
  return *std::move(parsed);
}

}  // namespace

Case ParseCase(std::string_view text, int64_t input_bytes) {
  try {
    return Parse(std::string(text), input_bytes);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument("case \"" + std::string(text) + "\": " + error.what());
  }
}

std::string_view CaseHelp() {
  return R"(A case is one argument: "HEAD SIZES [xBATCH] [WORD]...".

Transforms: "c64 1080x1920", "r32 4096 x100 inverse". The default batch fills 512 MiB.
  HEAD         c32, c64, c128 (complex); r16, r32, r64 (real)
  FFT          inverse, inplace, planar, ortho, axes=0,2, dct1..dct4, dst1..dst4,
               strided (the batch is the fastest axis), stride=N (N elements apart)
  convolution  conv (circular, with one transformed filter); circular; full=SIZES, same=SIZES
               or valid=SIZES (the filter's sizes); correlate
  STFT         stft=FRAME, hop=N, length=N, magnitude, power
  pipeline     "then" before each step, as in "r32 90x512 then rfft axes=1 then power". A step is
               fft, rfft or dct1..dst4 (with inverse, ortho, axes=); multiply=SIZES or add=SIZES;
               left=SIZES or right=SIZES (a matrix); magnitude, power or relu

BLAS: "sgemm 64x64x65536", "dgemm 8 x100000 nt", "ztrsm 1024x64 right upper c".
  HEAD         s, d, c, z, h (f16) or b (bf16) and a routine; isamax and its kin
  SIZES        those of M, N and K that the routine takes, or one for all
  words        n, t or c for each operand that can be transposed (nt, cn); row, right, upper,
               unit, tf32, wide (an f32 result from 16-bit types); kl=, ku=, k= (bands, 16 by
               default); lda=, ldb=, ldc=, incx=, incy=; bias, relu, gelu (after GEMM)
  patches      im2col, col2im and convgemm take CHANNELSxHEIGHTxWIDTH and kernel=3x3, padding=1x1,
               stride=1x1, dilation=1x1, kernels=N, flip
)";
}

}  // namespace kiln
