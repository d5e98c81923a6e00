// The legacy Fortran interface. FFTW's own would hand our plans to its internals.
using Int = const int*;

#define FORTRAN_MANY_PARAMETERS                                                              \
  Handle *plan, Int rank, Int n, Int howmany, Real *in, Int inembed, Int istride, Int idist, \
      Real *out, Int onembed, Int ostride, Int odist
#define FORTRAN_MANY(variety)                                       \
  PlanMany(variety, *rank, Reversed(rank, n).data(), *howmany, in,  \
           {Reversed(rank, inembed).data(), *istride, *idist}, out, \
           {Reversed(rank, onembed).data(), *ostride, *odist})
#define FORTRAN_GURU_PARAMETERS \
  Handle *plan, Int rank, Int n, Int is, Int os, Int loop_rank, Int loop_n, Int loop_is, Int loop_os
#define FORTRAN_GURU(name, ...)                       \
  C_NAME(plan_guru_##name)                            \
  (*rank, Zipped(rank, n, is, os).data(), *loop_rank, \
   Zipped(loop_rank, loop_n, loop_is, loop_os).data(), __VA_ARGS__, 0)

// The last argument but the flags is the sign, the kinds, or for the real transforms absent.
#define FORTRAN_PLANNERS(name, variety)                                                     \
  void FORTRAN_NAME(plan_##name)(Handle * plan, Int rank, Int n, Real * in, Real * out,     \
                                 [[maybe_unused]] Int last) {                               \
    *plan = PlanBasic(variety, *rank, Reversed(rank, n).data(), in, out);                   \
  }                                                                                         \
  void FORTRAN_NAME(plan_many_##name)(FORTRAN_MANY_PARAMETERS, [[maybe_unused]] Int last) { \
    *plan = FORTRAN_MANY(variety);                                                          \
  }
#define FORTRAN_FIXED_PLANNERS(name, variety)                                               \
  FORTRAN_PLANNERS(name, variety)                                                           \
  void FORTRAN_NAME(plan_##name##_1d)(Handle * plan, Int n0, Real * in, Real * out,         \
                                      [[maybe_unused]] Int last) {                          \
    *plan = PlanFixed(variety, {*n0}, in, out);                                             \
  }                                                                                         \
  void FORTRAN_NAME(plan_##name##_2d)(Handle * plan, Int n0, Int n1, Real * in, Real * out, \
                                      [[maybe_unused]] Int last) {                          \
    *plan = PlanFixed(variety, {*n1, *n0}, in, out);                                        \
  }                                                                                         \
  void FORTRAN_NAME(plan_##name##_3d)(Handle * plan, Int n0, Int n1, Int n2, Real * in,     \
                                      Real * out, [[maybe_unused]] Int last) {              \
    *plan = PlanFixed(variety, {*n2, *n1, *n0}, in, out);                                   \
  }
FORTRAN_FIXED_PLANNERS(dft, Dft(*last))
FORTRAN_FIXED_PLANNERS(dft_r2c, kR2c)
FORTRAN_FIXED_PLANNERS(dft_c2r, kC2r)
FORTRAN_PLANNERS(r2r, R2r(Reversed(rank, last).data()))

void FORTRAN_NAME(plan_r2r_1d)(Handle* plan, Int n0, Real* in, Real* out, Int kind) {
  *plan = C_NAME(plan_r2r_1d)(*n0, in, out, *kind, 0);
}
void FORTRAN_NAME(plan_r2r_2d)(Handle* plan, Int n0, Int n1, Real* in, Real* out, Int kind0,
                               Int kind1) {
  *plan = C_NAME(plan_r2r_2d)(*n1, *n0, in, out, *kind1, *kind0, 0);
}
void FORTRAN_NAME(plan_r2r_3d)(Handle* plan, Int n0, Int n1, Int n2, Real* in, Real* out, Int kind0,
                               Int kind1, Int kind2) {
  *plan = C_NAME(plan_r2r_3d)(*n2, *n1, *n0, in, out, *kind2, *kind1, *kind0, 0);
}

void FORTRAN_NAME(plan_guru_dft)(FORTRAN_GURU_PARAMETERS, Real* in, Real* out, Int sign) {
  *plan = FORTRAN_GURU(dft, in, out, *sign);
}
void FORTRAN_NAME(plan_guru_dft_r2c)(FORTRAN_GURU_PARAMETERS, Real* in, Real* out) {
  *plan = FORTRAN_GURU(dft_r2c, in, out);
}
void FORTRAN_NAME(plan_guru_dft_c2r)(FORTRAN_GURU_PARAMETERS, Real* in, Real* out) {
  *plan = FORTRAN_GURU(dft_c2r, in, out);
}
// FFTW reverses the kinds here, though not the axes.
void FORTRAN_NAME(plan_guru_r2r)(FORTRAN_GURU_PARAMETERS, Real* in, Real* out, Int kinds) {
  *plan = FORTRAN_GURU(r2r, in, out, Reversed(rank, kinds).data());
}
void FORTRAN_NAME(plan_guru_split_dft)(FORTRAN_GURU_PARAMETERS, Real* ri, Real* ii, Real* ro,
                                       Real* io) {
  *plan = FORTRAN_GURU(split_dft, ri, ii, ro, io);
}
void FORTRAN_NAME(plan_guru_split_dft_r2c)(FORTRAN_GURU_PARAMETERS, Real* in, Real* ro, Real* io) {
  *plan = FORTRAN_GURU(split_dft_r2c, in, ro, io);
}
void FORTRAN_NAME(plan_guru_split_dft_c2r)(FORTRAN_GURU_PARAMETERS, Real* ri, Real* ii, Real* out) {
  *plan = FORTRAN_GURU(split_dft_c2r, ri, ii, out);
}

void FORTRAN_NAME(execute)(const Handle* plan) { (*plan)->Execute(); }
void FORTRAN_NAME(execute_split_dft)(const Handle* plan, Real* ri, Real* ii, Real* ro, Real* io) {
  C_NAME(execute_split_dft)(*plan, ri, ii, ro, io);
}
void FORTRAN_NAME(execute_split_dft_r2c)(const Handle* plan, Real* in, Real* ro, Real* io) {
  C_NAME(execute_split_dft_r2c)(*plan, in, ro, io);
}
void FORTRAN_NAME(execute_split_dft_c2r)(const Handle* plan, Real* ri, Real* ii, Real* out) {
  C_NAME(execute_split_dft_c2r)(*plan, ri, ii, out);
}

void FORTRAN_NAME(destroy_plan)(const Handle* plan) { C_NAME(destroy_plan)(*plan); }
void FORTRAN_NAME(print_plan)(const Handle* plan) { C_NAME(print_plan)(*plan); }
void FORTRAN_NAME(cost)(double* cost, const Handle* plan) { *cost = C_NAME(cost)(*plan); }
void FORTRAN_NAME(estimate_cost)(double* cost, const Handle* plan) { *cost = (*plan)->flops(); }
void FORTRAN_NAME(flops)(const Handle* plan, double* additions, double* multiplications,
                         double* fused) {
  C_NAME(flops)(*plan, additions, multiplications, fused);
}

void FORTRAN_NAME(init_threads)(int* succeeded) { *succeeded = 1; }
void FORTRAN_NAME(plan_with_nthreads)(Int count) { C_NAME(plan_with_nthreads)(*count); }
void FORTRAN_NAME(planner_nthreads)(int* count) { *count = C_NAME(planner_nthreads)(); }
void FORTRAN_NAME(set_timelimit)(const double*) {}
void FORTRAN_NAME(cleanup)() { C_NAME(cleanup)(); }
void FORTRAN_NAME(cleanup_threads)() { C_NAME(cleanup_threads)(); }

void FORTRAN_NAME(forget_wisdom)() { C_NAME(forget_wisdom)(); }
void FORTRAN_NAME(import_system_wisdom)(int* succeeded) { *succeeded = 0; }
void FORTRAN_NAME(import_wisdom)(int* succeeded, void (*read)(int*, void*), void* data) {
  *succeeded = C_NAME(wisdom)().Import([&] {
    int character = EOF;
    read(&character, data);
    return std::max(character, EOF);
  });
}
void FORTRAN_NAME(export_wisdom)(void (*write)(char*, void*), void* data) {
  for (char character : C_NAME(wisdom)().Export()) write(&character, data);
}
