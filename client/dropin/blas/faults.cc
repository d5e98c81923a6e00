#include "client/dropin/blas/faults.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdarg>
#include <cstdio>
#include <string>
#include <vector>

#include "client/routines/arguments.h"
#include "kernels/signature/signature.h"

// The reference CBLAS sets this while its positions are those of a transposed call, and handlers
// then map them back.
extern "C" {
__attribute__((visibility("default"))) int RowMajorStrg = 0;
}

namespace kiln::dropin {
namespace {

void SayIllegal(std::string_view routine, int position) {
  Say("parameter " + std::to_string(position) + " of " + std::string(routine) + " is illegal");
}

}  // namespace

// A program's own handlers take the place of these, which pass on to the next library's.
KILN_API void xerbla_(const char* routine, const int* position, size_t length) {
  static constinit Symbol self("xerbla_");
  if (self.Next() != nullptr) return self.CallNext<void>(routine, position, length);
  SayIllegal({routine, length}, *position);
}

KILN_API void xerbla_array_(const char* routine, const int* length, const int* position) {
  xerbla_(routine, position, *length);
}

KILN_API void cblas_xerbla(int position, const char* routine, const char* format, ...) {
  std::array<char, 256> detail{};
  va_list values;
  va_start(values, format);
  std::vsnprintf(detail.data(), detail.size(), format, values);
  va_end(values);
  static constinit Symbol self("cblas_xerbla");
  if (void* next = self.Next()) {
    return reinterpret_cast<decltype(&cblas_xerbla)>(next)(position, routine, "%s", detail.data());
  }
  SayIllegal(routine, position);
  std::fputs(detail.data(), stderr);
}

int FirstFault(const Blas& blas, const Symbol& symbol) {
  if (LevelOf(blas.routine) == 1) return 0;
  std::vector<std::string_view> faults;
  const auto check = [&](std::string_view field, bool illegal) {
    if (illegal) faults.push_back(field);
  };
  const auto is_bad = [](auto flag) { return static_cast<int>(flag) == routines::kBadFlag; };
  check("order", is_bad(blas.order));
  check("trans_a", is_bad(blas.trans_a) || !TakesItsTranspose(blas));
  check("trans_b", is_bad(blas.trans_b));
  check("side", is_bad(blas.side));
  check("uplo", is_bad(blas.uplo));
  check("diag", is_bad(blas.diag));
  check("m", blas.m < 0);
  check("n", blas.n < 0);
  check("k", blas.k < 0);
  check("kl", blas.kl < 0);
  check("ku", blas.ku < 0);
  for (const BlasArray& array : SignatureOf(blas).arrays) {
    if (!array.step) continue;
    check(array.step_name,
          array.form == BlasArray::Form::kVector
              ? *array.step == 0
              : *array.step < std::max<int64_t>(array.LinesIn(blas.order).length, 1));
  }
  const std::span<const char* const> names = symbol.parameters();
  const auto first = std::ranges::find_first_of(names, faults);
  return first == names.end() ? 0 : static_cast<int>(first - names.begin()) + 1;
}

void ReportFault(const Symbol& symbol, int position) {
  std::string name(symbol.name());
  if (name.starts_with("cblas_")) {
    RowMajorStrg = 0;
    return cblas_xerbla(position, name.c_str(), "");
  }
  name.pop_back();
  name.resize(6, ' ');
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  xerbla_(name.c_str(), &position, name.size());
}

}  // namespace kiln::dropin
