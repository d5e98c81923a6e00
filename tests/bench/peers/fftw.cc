#include <fftw3.h>

#include <thread>

#include "tests/bench/peers/host_system.h"
#include "tests/bench/workload/fft_call.h"

namespace kiln::bench {
namespace {

constexpr double kPlanningSeconds = 2;

class Fftw : public HostSystem {
 public:
  Fftw() {
    fftw_init_threads();
    fftwf_init_threads();
    fftw_plan_with_nthreads(static_cast<int>(std::thread::hardware_concurrency()));
    fftwf_plan_with_nthreads(static_cast<int>(std::thread::hardware_concurrency()));
    fftw_set_timelimit(kPlanningSeconds);
    fftwf_set_timelimit(kPlanningSeconds);
  }

  std::vector<Call> Prepare(const Workload& workload) override {
    if (!workload.fft() || !FftCall(*workload.fft()).IsPlain()) return {};
    if (workload.fft()->precision == Precision::kF64) {
      return {Plan<double>(workload, fftw_plan_guru64_dft, fftw_plan_guru64_dft_r2c,
                           fftw_plan_guru64_dft_c2r, fftw_execute, fftw_destroy_plan)};
    }
    return {Plan<float>(workload, fftwf_plan_guru64_dft, fftwf_plan_guru64_dft_r2c,
                        fftwf_plan_guru64_dft_c2r, fftwf_execute, fftwf_destroy_plan)};
  }

 private:
  template <typename Real>
  Call Plan(const Workload& workload, auto complex, auto from_real, auto to_real, auto execute,
            auto destroy) {
    const FftCall call(*workload.fft());
    std::vector<fftw_iodim64> axes;
    for (int axis : call.axes) {
      axes.push_back({call.fft.shape[axis], call.input.strides[axis], call.output.strides[axis]});
    }
    const fftw_iodim64 batch = {workload.batch, call.input.distance, call.output.distance};
    const auto make = [&](auto planner, auto... rest) {
      return planner(axes.size(), axes.data(), 1, &batch, rest..., FFTW_MEASURE);
    };
    auto* in = reinterpret_cast<Real(*)[2]>(at(0));
    auto* out = reinterpret_cast<Real(*)[2]>(at(call.output.operand));
    auto* made = !call.input.complex    ? make(from_real, *in, out)
                 : !call.output.complex ? make(to_real, in, *out)
                                        : make(complex, in, out, call.inverse ? 1 : -1);
    if (!made) throw std::runtime_error("no plan");
    const std::shared_ptr<std::remove_pointer_t<decltype(made)>> plan(made, destroy);
    // Planning has overwritten the input.
    return {.enqueue = [=] { execute(plan.get()); }, .scale = call.scale, .spoils_input = true};
  }
};

}  // namespace

System* KilnBenchSystem(const char*) { return new Fftw; }

}  // namespace kiln::bench
