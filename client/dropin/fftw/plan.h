// What an fftw_plan points to.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/dropin/fftw/geometry.h"
#include "client/dropin/fftw/host_plan.h"
#include "client/dropin/fftw/side.h"
#include "kiln/fft.h"

namespace kiln::fftw {

// FFTW's calls cannot return an error, so a failure of the daemon ends the process with a message.
// Any number of threads may execute a plan at once.
template <typename Real>
class Plan {
 public:
  // Null without a geometry. The arrays are neither read nor written.
  static Plan* Create(const std::optional<Geometry>& geometry, Parts<Real> input,
                      Parts<Real> output);

  void Execute() const { Execute(input_array_, output_array_); }
  void Execute(Parts<Real> input, Parts<Real> output) const;

  double flops() const { return flops_; }
  std::string Text() const;

 private:
  // One job on the dense form.
  struct Pass {
    Fft fft;
    int64_t batch = 1;
    // For kR2hc, kHc2r and kDht, which are a real FFT and a rearrangement.
    std::optional<int> packing;
  };

  Plan(const Geometry& geometry, Parts<Real> input, Parts<Real> output);
  void AddPass(const std::vector<int64_t>& shape, std::vector<int> axes, Fft fft,
               std::optional<int> packing = {});
  void AddRealPasses(const std::vector<int64_t>& shape, const std::vector<int>& axes,
                     const std::vector<int>& kinds);
  // Whether these are one array with the padded rows that the daemon transforms in place.
  bool IsPaddedInPlace(Parts<Real> input, Parts<Real> output) const;
  void KeepOnHostIfQuicker(const Geometry& geometry);
  void Bake();
  static void Run(const Pass& pass, std::span<const Real> input, std::span<Real> output);

  Side input_;
  Side output_;
  Parts<Real> input_array_;
  Parts<Real> output_array_;
  std::vector<Pass> passes_;
  // If it is set, the passes serve only arrays that it cannot take.
  std::shared_ptr<const HostPlan<Real>> on_host_;
  double flops_ = 0;
};

}  // namespace kiln::fftw
