// What an FFTW planner is asked for, in one form for the basic, advanced and guru interfaces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace kiln::fftw {

enum class Domain : uint8_t { kComplex, kRealToComplex, kComplexToReal, kRealToReal };

// The values of FFTW's fftw_r2r_kind.
enum RealKind : int {
  kR2hc,
  kHc2r,
  kDht,
  kRedft00,
  kRedft01,
  kRedft10,
  kRedft11,
  kRodft00,
  kRodft01,
  kRodft10,
  kRodft11,
};

// The layout of fftw_iodim and of fftw_iodim64.
template <typename Integer>
struct IoDim {
  Integer n;
  Integer input_stride;
  Integer output_stride;
};
using Dim = IoDim<ptrdiff_t>;

struct Geometry {
  Domain domain = Domain::kComplex;
  // Strides count real numbers.
  std::vector<Dim> transformed;
  std::vector<Dim> looped;
  // For kRealToReal, one for each transformed axis.
  std::vector<int> kinds;
  bool backward = false;

  bool input_is_complex() const {
    return domain == Domain::kComplex || domain == Domain::kComplexToReal;
  }
  bool output_is_complex() const {
    return domain == Domain::kComplex || domain == Domain::kRealToComplex;
  }
};

// What a planner is told besides the axes.
struct Variety {
  Domain domain = Domain::kComplex;
  int sign = -1;
  const int* kinds = nullptr;
  // The parts of complex numbers are in arrays of their own, so that strides count reals.
  bool split = false;
};

// One side of the advanced interface.
struct Embedding {
  const int* extents = nullptr;
  int stride = 1;
  int distance = 0;
};

// These give nothing for arguments for which FFTW makes no plan.
template <typename Integer>
std::optional<Geometry> GuruGeometry(const Variety& variety, int rank, const IoDim<Integer>* dims,
                                     int loop_rank, const IoDim<Integer>* loops);
std::optional<Geometry> ManyGeometry(const Variety& variety, int rank, const int* n, int howmany,
                                     const Embedding& input, const Embedding& output,
                                     bool in_place);

}  // namespace kiln::fftw
