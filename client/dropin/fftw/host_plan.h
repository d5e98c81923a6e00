// A plan of the program's own FFTW, for a transform that is too small to gain from the daemon.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "client/dropin/fftw/geometry.h"
#include "client/dropin/fftw/side.h"

namespace kiln::fftw {

template <typename Real>
class HostPlan {
 public:
  // Null if the process has not loaded FFTW, or FFTW makes no plan. The arrays are neither read nor
  // written. If the input is dense, `dense_input` is its size in reals, and else 0.
  static std::shared_ptr<const HostPlan> Create(const Geometry& geometry, Parts<Real> input,
                                                Parts<Real> output, size_t dense_input);
  HostPlan(const Geometry& geometry, Parts<Real> input, Parts<Real> output, size_t dense_input);
  HostPlan(const HostPlan&) = delete;
  HostPlan& operator=(const HostPlan&) = delete;
  ~HostPlan();

  double flops() const { return flops_; }
  // False if the arrays differ from the planned ones in a way that FFTW does not allow.
  bool Execute(Parts<Real> input, Parts<Real> output) const;

 private:
  // What FFTW requires new arrays to have in common with the planned ones.
  using Placement = std::array<uintptr_t, 5>;
  Placement PlacementOf(Parts<Real> input, Parts<Real> output) const;

  // Without its axes.
  const Geometry kind_;
  const Placement placement_;
  // Not 0 if FFTW would destroy the input, and so gets a copy of this many reals.
  size_t copied_reals_ = 0;
  void* plan_ = nullptr;
  double flops_ = 0;
};

}  // namespace kiln::fftw
