// Times BLAS calls, to compare a run under LD_PRELOAD with one without.
//   blas_timer [ROUTINE N]...    with the routines dgemm, sgemm, dtrsm, dgemv and daxpy
#include <cblas.h>

#include <map>

#include "tests/timers/print_time.h"

namespace {

void Time(const std::string& routine, int n) {
  const size_t count = static_cast<size_t>(n) * (routine == "daxpy" ? 1 : n);
  const bool single = routine == "sgemm";
  std::vector<double> doubles(single ? 0 : 3 * count, 1e-4);
  std::vector<float> floats(single ? 3 * count : 0, 1e-4F);
  const auto d = [&](int array) { return &doubles[array * count]; };
  const auto s = [&](int array) { return &floats[array * count]; };
  constexpr CBLAS_ORDER kOrder = CblasColMajor;
  constexpr CBLAS_TRANSPOSE kPlain = CblasNoTrans;
  const std::map<std::string, std::function<void()>> calls = {
      {"dgemm",
       [&] { cblas_dgemm(kOrder, kPlain, kPlain, n, n, n, 1, d(0), n, d(1), n, 0, d(2), n); }},
      {"sgemm",
       [&] { cblas_sgemm(kOrder, kPlain, kPlain, n, n, n, 1, s(0), n, s(1), n, 0, s(2), n); }},
      {"dtrsm",
       [&] {
         cblas_dtrsm(kOrder, CblasLeft, CblasLower, kPlain, CblasUnit, n, n, 1, d(0), n, d(1), n);
       }},
      {"dgemv", [&] { cblas_dgemv(kOrder, kPlain, n, n, 1, d(0), n, d(1), 1, 0, d(2), 1); }},
      {"daxpy", [&] { cblas_daxpy(n, 1, d(0), 1, d(1), 1); }}};
  kiln::timers::PrintTime(routine + " " + std::to_string(n), calls.at(routine));
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i + 1 < argc; i += 2) Time(argv[i], std::stoi(argv[i + 1]));
}
