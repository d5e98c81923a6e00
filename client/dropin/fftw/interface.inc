// The whole interface in one precision. It needs Real, C_NAME and FORTRAN_NAME.
// A complex array is passed as its reals. Flags only steer FFTW's planner, and are ignored.
using Handle = Plan<Real>*;

// clang-format off
extern "C" {
#include "client/dropin/fftw/planners.inc"

#define GURU(name) C_NAME(plan_guru_##name)
#define GURU_DIM IoDim<int>
#include "client/dropin/fftw/guru.inc"
#define GURU(name) C_NAME(plan_guru64_##name)
#define GURU_DIM Dim
#include "client/dropin/fftw/guru.inc"

#include "client/dropin/fftw/services.inc"
#include "client/dropin/fftw/fortran.inc"
}
// clang-format on
