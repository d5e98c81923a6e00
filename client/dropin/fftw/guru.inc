// The guru planners for one width of integer. It needs GURU and GURU_DIM, and undefines them.

#define GURU_PARAMETERS int rank, const GURU_DIM *dims, int loop_rank, const GURU_DIM *loops
#define GURU_PLAN(variety, ...) \
  Plan<Real>::Create(GuruGeometry(variety, rank, dims, loop_rank, loops), __VA_ARGS__)

Handle GURU(dft)(GURU_PARAMETERS, Real* in, Real* out, int sign, unsigned) {
  return GURU_PLAN(Dft(sign), Interleaved(in), Interleaved(out));
}
Handle GURU(dft_r2c)(GURU_PARAMETERS, Real* in, Real* out, unsigned) {
  return GURU_PLAN(kR2c, {in}, Interleaved(out));
}
Handle GURU(dft_c2r)(GURU_PARAMETERS, Real* in, Real* out, unsigned) {
  return GURU_PLAN(kC2r, Interleaved(in), {out});
}
Handle GURU(r2r)(GURU_PARAMETERS, Real* in, Real* out, const int* kinds, unsigned) {
  return GURU_PLAN(R2r(kinds), {in}, {out});
}
Handle GURU(split_dft)(GURU_PARAMETERS, Real* ri, Real* ii, Real* ro, Real* io, unsigned) {
  return GURU_PLAN(Split(Domain::kComplex), {ri, ii}, {ro, io});
}
Handle GURU(split_dft_r2c)(GURU_PARAMETERS, Real* in, Real* ro, Real* io, unsigned) {
  return GURU_PLAN(Split(Domain::kRealToComplex), {in}, {ro, io});
}
Handle GURU(split_dft_c2r)(GURU_PARAMETERS, Real* ri, Real* ii, Real* out, unsigned) {
  return GURU_PLAN(Split(Domain::kComplexToReal), {ri, ii}, {out});
}

#undef GURU
#undef GURU_DIM
