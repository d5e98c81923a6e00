// FFTW's symbols. Each .inc file is read once for double and once for float.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "client/dropin/fftw/plan.h"
#include "client/dropin/fftw/wisdom.h"

namespace kiln::fftw {
namespace {

constexpr Variety kR2c{Domain::kRealToComplex};
constexpr Variety kC2r{Domain::kComplexToReal};

Variety Dft(int sign) { return {.sign = sign}; }
Variety R2r(const int* kinds) { return {.domain = Domain::kRealToReal, .kinds = kinds}; }
Variety Split(Domain domain) { return {.domain = domain, .split = true}; }

// A real array ignores the second pointer.
template <typename Real>
Parts<Real> Interleaved(Real* array) {
  return {array, array == nullptr ? nullptr : array + 1};
}

template <typename Real>
Plan<Real>* PlanMany(const Variety& variety, int rank, const int* n, int howmany, Real* in,
                     const Embedding& input, Real* out, const Embedding& output) {
  return Plan<Real>::Create(ManyGeometry(variety, rank, n, howmany, input, output, in == out),
                            Interleaved(in), Interleaved(out));
}

template <typename Real>
Plan<Real>* PlanBasic(const Variety& variety, int rank, const int* n, Real* in, Real* out) {
  return PlanMany(variety, rank, n, 1, in, {}, out, {});
}

template <typename Real>
Plan<Real>* PlanFixed(const Variety& variety, std::initializer_list<int> n, Real* in, Real* out) {
  return PlanBasic(variety, static_cast<int>(n.size()), n.begin(), in, out);
}

// Fortran lists its axes from the fastest to the slowest.
std::vector<int> Reversed(const int* rank, const int* values) {
  return {std::reverse_iterator(values + std::max(*rank, 0)), std::reverse_iterator(values)};
}

std::vector<IoDim<int>> Zipped(const int* rank, const int* n, const int* is, const int* os) {
  std::vector<IoDim<int>> dims(std::max(*rank, 0));
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = {n[i], is[i], os[i]};
  return dims;
}

}  // namespace

namespace in_double {
using Real = double;
#define C_NAME(name) fftw_##name
#define FORTRAN_NAME(name) dfftw_##name##_
#include "client/dropin/fftw/interface.inc"
#undef C_NAME
#undef FORTRAN_NAME
}  // namespace in_double

namespace in_float {
using Real = float;
#define C_NAME(name) fftwf_##name
#define FORTRAN_NAME(name) sfftw_##name##_
#include "client/dropin/fftw/interface.inc"
}  // namespace in_float

}  // namespace kiln::fftw
