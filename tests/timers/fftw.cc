// Times FFTW's transforms in float on all cores, to compare a run under LD_PRELOAD with one
// without.
//   fftw_timer [KIND ROWS COLUMNS]...
// The kinds are rows (a complex transform of each), c2c, r2c, r2c-in-place and dct (in 2D).
// PLAN_SECONDS limits the planning of each.
#include <fftw3.h>

#include <cstdlib>
#include <thread>

#include "tests/timers/print_time.h"

namespace {

fftwf_plan PlanOf(const std::string& kind, int rows, int columns, fftwf_complex* in,
                  fftwf_complex* out) {
  if (kind == "rows") {
    return fftwf_plan_many_dft(1, &columns, rows, in, nullptr, 1, columns, out, nullptr, 1, columns,
                               FFTW_FORWARD, FFTW_MEASURE);
  }
  if (kind == "c2c") return fftwf_plan_dft_2d(rows, columns, in, out, FFTW_FORWARD, FFTW_MEASURE);
  if (kind == "dct") {
    return fftwf_plan_r2r_2d(rows, columns, *in, *out, FFTW_REDFT10, FFTW_REDFT10, FFTW_MEASURE);
  }
  return fftwf_plan_dft_r2c_2d(rows, columns, *in, kind == "r2c" ? out : in, FFTW_MEASURE);
}

void Time(const std::string& kind, int rows, int columns) {
  const size_t count = static_cast<size_t>(rows) * columns;
  fftwf_complex* in = fftwf_alloc_complex(count);
  fftwf_complex* out = fftwf_alloc_complex(count);
  // Threads only slow a small transform down.
  fftwf_plan_with_nthreads(count < 1 << 16 ? 1
                                           : static_cast<int>(std::thread::hardware_concurrency()));
  fftwf_plan plan = PlanOf(kind, rows, columns, in, out);
  std::fill_n(*in, 2 * count, 0);
  kiln::timers::PrintTime(kind + " " + std::to_string(rows) + "x" + std::to_string(columns),
                          [&] { fftwf_execute(plan); });
  fftwf_destroy_plan(plan);
  fftwf_free(in);
  fftwf_free(out);
}

}  // namespace

int main(int argc, char** argv) {
  fftwf_init_threads();
  const char* limit = std::getenv("PLAN_SECONDS");
  fftwf_set_timelimit(limit != nullptr ? std::stod(limit) : 2);
  for (int i = 1; i + 2 < argc; i += 3)
    Time(argv[i], std::stoi(argv[i + 1]), std::stoi(argv[i + 2]));
}
