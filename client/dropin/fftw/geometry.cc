#include "client/dropin/fftw/geometry.h"

namespace kiln::fftw {

template <typename Integer>
std::optional<Geometry> GuruGeometry(const Variety& variety, int rank, const IoDim<Integer>* dims,
                                     int loop_rank, const IoDim<Integer>* loops) {
  if (rank < 0 || loop_rank < 0) return std::nullopt;
  Geometry geometry{.domain = variety.domain, .backward = variety.sign != -1};
  const ptrdiff_t input_reals = geometry.input_is_complex() && !variety.split ? 2 : 1;
  const ptrdiff_t output_reals = geometry.output_is_complex() && !variety.split ? 2 : 1;
  const auto in_reals = [&](const IoDim<Integer>& dim) {
    return Dim{dim.n, dim.input_stride * input_reals, dim.output_stride * output_reals};
  };
  for (int i = 0; i < loop_rank; ++i) {
    if (loops[i].n < 0) return std::nullopt;
    geometry.looped.push_back(in_reals(loops[i]));
  }
  for (int i = 0; i < rank; ++i) {
    if (dims[i].n < 1) return std::nullopt;
    geometry.transformed.push_back(in_reals(dims[i]));
    if (variety.domain != Domain::kRealToReal) continue;
    const int kind = variety.kinds[i];
    if (kind < kR2hc || kind > kRodft11 || (kind == kRedft00 && dims[i].n == 1))
      return std::nullopt;
    geometry.kinds.push_back(kind);
  }
  if (rank == 0) {
    // A copy, which is what these transforms of one point are.
    geometry.transformed = {{1, 0, 0}};
    geometry.kinds = {kR2hc};
  }
  return geometry;
}

template std::optional<Geometry> GuruGeometry(const Variety&, int, const IoDim<int>*, int,
                                              const IoDim<int>*);
template std::optional<Geometry> GuruGeometry(const Variety&, int, const Dim*, int, const Dim*);

std::optional<Geometry> ManyGeometry(const Variety& variety, int rank, const int* n, int howmany,
                                     const Embedding& input, const Embedding& output,
                                     bool in_place) {
  if (rank < 0) return std::nullopt;
  const Domain domain = variety.domain;
  const bool halves = domain == Domain::kRealToComplex || domain == Domain::kComplexToReal;
  const auto extent = [&](const Embedding& side, int axis, bool is_complex) -> ptrdiff_t {
    if (side.extents != nullptr) return side.extents[axis];
    if (!halves || axis != rank - 1) return n[axis];
    const ptrdiff_t bins = n[axis] / 2 + 1;
    return is_complex ? bins : in_place ? 2 * bins : n[axis];
  };
  std::vector<Dim> dims(rank);
  ptrdiff_t input_stride = input.stride;
  ptrdiff_t output_stride = output.stride;
  for (int axis = rank - 1; axis >= 0; --axis) {
    dims[axis] = {n[axis], input_stride, output_stride};
    if (axis == 0) break;
    input_stride *= extent(input, axis, domain == Domain::kComplexToReal);
    output_stride *= extent(output, axis, domain == Domain::kRealToComplex);
  }
  const Dim loop{howmany, input.distance, output.distance};
  return GuruGeometry(variety, rank, dims.data(), 1, &loop);
}

}  // namespace kiln::fftw
