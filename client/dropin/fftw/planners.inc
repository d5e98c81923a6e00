// The basic and advanced planners, and execution.

Handle C_NAME(plan_dft)(int rank, const int* n, Real* in, Real* out, int sign, unsigned) {
  return PlanBasic(Dft(sign), rank, n, in, out);
}
Handle C_NAME(plan_dft_1d)(int n0, Real* in, Real* out, int sign, unsigned) {
  return PlanFixed(Dft(sign), {n0}, in, out);
}
Handle C_NAME(plan_dft_2d)(int n0, int n1, Real* in, Real* out, int sign, unsigned) {
  return PlanFixed(Dft(sign), {n0, n1}, in, out);
}
Handle C_NAME(plan_dft_3d)(int n0, int n1, int n2, Real* in, Real* out, int sign, unsigned) {
  return PlanFixed(Dft(sign), {n0, n1, n2}, in, out);
}

Handle C_NAME(plan_r2r)(int rank, const int* n, Real* in, Real* out, const int* kinds, unsigned) {
  return PlanBasic(R2r(kinds), rank, n, in, out);
}
Handle C_NAME(plan_r2r_1d)(int n0, Real* in, Real* out, int kind, unsigned) {
  return PlanFixed(R2r(&kind), {n0}, in, out);
}
Handle C_NAME(plan_r2r_2d)(int n0, int n1, Real* in, Real* out, int kind0, int kind1, unsigned) {
  return PlanFixed(R2r(std::array{kind0, kind1}.data()), {n0, n1}, in, out);
}
Handle C_NAME(plan_r2r_3d)(int n0, int n1, int n2, Real* in, Real* out, int kind0, int kind1,
                           int kind2, unsigned) {
  return PlanFixed(R2r(std::array{kind0, kind1, kind2}.data()), {n0, n1, n2}, in, out);
}

#define MANY_PARAMETERS                                                                      \
  int rank, const int *n, int howmany, Real *in, const int *inembed, int istride, int idist, \
      Real *out, const int *onembed, int ostride, int odist
#define MANY_ARGUMENTS \
  rank, n, howmany, in, {inembed, istride, idist}, out, { onembed, ostride, odist }

Handle C_NAME(plan_many_dft)(MANY_PARAMETERS, int sign, unsigned) {
  return PlanMany(Dft(sign), MANY_ARGUMENTS);
}
Handle C_NAME(plan_many_r2r)(MANY_PARAMETERS, const int* kinds, unsigned) {
  return PlanMany(R2r(kinds), MANY_ARGUMENTS);
}

#define REAL_PLANNERS(name, variety)                                                       \
  Handle C_NAME(plan_##name)(int rank, const int* n, Real* in, Real* out, unsigned) {      \
    return PlanBasic(variety, rank, n, in, out);                                           \
  }                                                                                        \
  Handle C_NAME(plan_##name##_1d)(int n0, Real* in, Real* out, unsigned) {                 \
    return PlanFixed(variety, {n0}, in, out);                                              \
  }                                                                                        \
  Handle C_NAME(plan_##name##_2d)(int n0, int n1, Real* in, Real* out, unsigned) {         \
    return PlanFixed(variety, {n0, n1}, in, out);                                          \
  }                                                                                        \
  Handle C_NAME(plan_##name##_3d)(int n0, int n1, int n2, Real* in, Real* out, unsigned) { \
    return PlanFixed(variety, {n0, n1, n2}, in, out);                                      \
  }                                                                                        \
  Handle C_NAME(plan_many_##name)(MANY_PARAMETERS, unsigned) {                             \
    return PlanMany(variety, MANY_ARGUMENTS);                                              \
  }
REAL_PLANNERS(dft_r2c, kR2c)
REAL_PLANNERS(dft_c2r, kC2r)

void C_NAME(execute)(Handle plan) { plan->Execute(); }

#define EXECUTOR(name)                                    \
  void C_NAME(name)(Handle plan, Real * in, Real * out) { \
    plan->Execute(Interleaved(in), Interleaved(out));     \
  }                                                       \
  void FORTRAN_NAME(name)(const Handle* plan, Real* in, Real* out) { C_NAME(name)(*plan, in, out); }
EXECUTOR(execute_dft)
EXECUTOR(execute_dft_r2c)
EXECUTOR(execute_dft_c2r)
EXECUTOR(execute_r2r)

void C_NAME(execute_split_dft)(Handle plan, Real* ri, Real* ii, Real* ro, Real* io) {
  plan->Execute({ri, ii}, {ro, io});
}
void C_NAME(execute_split_dft_r2c)(Handle plan, Real* in, Real* ro, Real* io) {
  plan->Execute({in}, {ro, io});
}
void C_NAME(execute_split_dft_c2r)(Handle plan, Real* ri, Real* ii, Real* out) {
  plan->Execute({ri, ii}, {out});
}
