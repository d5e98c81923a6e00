#include "client/dropin/fftw/host_plan.h"

#include <dlfcn.h>

#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace kiln::fftw {
namespace {

// FFTW's flags. With the first, planning touches no array.
constexpr unsigned kEstimate = 1U << 6;
constexpr unsigned kPreserveInput = 1U << 4;
static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ % kAlignment == 0);

// The split interface covers interleaved arrays too, and counts strides in reals.
template <typename Real>
class Fftw {
  template <typename... Rest>
  using Planner = void*(int, const Dim*, int, const Dim*, Real*, Real*, Rest...);
  template <typename... Rest>
  using Executor = void(void*, Real*, Real*, Rest...);
  static constexpr bool kDouble = sizeof(Real) == sizeof(double);

  template <typename Function>
  Function* Find(const std::string& name) {
    const std::string symbol = (kDouble ? "fftw_" : "fftwf_") + name;
    void* address = library_ == nullptr ? nullptr : dlsym(library_, symbol.c_str());
    loaded_ = loaded_ && address != nullptr;
    return reinterpret_cast<Function*>(address);
  }

  void* library_ = dlopen(kDouble ? "libfftw3.so.3" : "libfftw3f.so.3", RTLD_LAZY | RTLD_NOLOAD);
  bool loaded_ = true;

 public:
  static Fftw& Get() {
    static auto* const fftw = new Fftw;
    return *fftw;
  }
  bool loaded() const { return loaded_; }

  // FFTW's planner is not thread-safe, and the drop-in's is.
  std::mutex planning;
  Planner<Real*, Real*, unsigned>* plan_dft =
      Find<Planner<Real*, Real*, unsigned>>("plan_guru64_split_dft");
  Planner<Real*, unsigned>* plan_r2c = Find<Planner<Real*, unsigned>>("plan_guru64_split_dft_r2c");
  Planner<Real*, unsigned>* plan_c2r = Find<Planner<Real*, unsigned>>("plan_guru64_split_dft_c2r");
  Planner<const int*, unsigned>* plan_r2r = Find<Planner<const int*, unsigned>>("plan_guru64_r2r");
  Executor<Real*, Real*>* dft = Find<Executor<Real*, Real*>>("execute_split_dft");
  Executor<Real*>* r2c = Find<Executor<Real*>>("execute_split_dft_r2c");
  Executor<Real*>* c2r = Find<Executor<Real*>>("execute_split_dft_c2r");
  Executor<>* r2r = Find<Executor<>>("execute_r2r");
  void (*flops)(void*, double*, double*,
                double*) = Find<void(void*, double*, double*, double*)>("flops");
  void (*destroy)(void*) = Find<void(void*)>("destroy_plan");
};

// With the parts exchanged, the forward transform is the backward one.
template <typename Real>
void Orient(const Geometry& geometry, Parts<Real>& input, Parts<Real>& output) {
  if (geometry.domain != Domain::kComplex || !geometry.backward) return;
  std::swap(input.real, input.imaginary);
  std::swap(output.real, output.imaginary);
}

}  // namespace

template <typename Real>
auto HostPlan<Real>::Create(const Geometry& geometry, Parts<Real> input, Parts<Real> output,
                            size_t dense_input) -> std::shared_ptr<const HostPlan> {
  if (!Fftw<Real>::Get().loaded()) return nullptr;
  auto made = std::make_shared<const HostPlan>(geometry, input, output, dense_input);
  return made->plan_ == nullptr ? nullptr : made;
}

template <typename Real>
HostPlan<Real>::HostPlan(const Geometry& geometry, Parts<Real> input, Parts<Real> output,
                         size_t dense_input)
    : kind_{.domain = geometry.domain, .backward = geometry.backward},
      placement_(PlacementOf(input, output)) {
  Fftw<Real>& fftw = Fftw<Real>::Get();
  const bool in_place = input.real == output.real;
  if (!in_place && kind_.domain == Domain::kComplexToReal && geometry.transformed.size() > 1)
    copied_reals_ = dense_input;
  std::vector<Real> copy(copied_reals_);
  if (!copy.empty()) input = {&copy[0], &copy[1]};
  const unsigned flags = kEstimate | (in_place || !copy.empty() ? 0 : kPreserveInput);
  Orient(kind_, input, output);
  const auto plan = [&](auto* planner, auto... arrays) {
    return planner(static_cast<int>(geometry.transformed.size()), geometry.transformed.data(),
                   static_cast<int>(geometry.looped.size()), geometry.looped.data(), input.real,
                   arrays..., flags);
  };
  const std::scoped_lock lock(fftw.planning);
  if (kind_.domain == Domain::kComplex) {
    plan_ = plan(fftw.plan_dft, input.imaginary, output.real, output.imaginary);
  } else if (kind_.domain == Domain::kRealToComplex) {
    plan_ = plan(fftw.plan_r2c, output.real, output.imaginary);
  } else if (kind_.domain == Domain::kComplexToReal) {
    plan_ = plan(fftw.plan_c2r, input.imaginary, output.real);
  } else {
    plan_ = plan(fftw.plan_r2r, output.real, geometry.kinds.data());
  }
  if (plan_ == nullptr) return;
  double additions = 0;
  double multiplications = 0;
  double fused = 0;
  fftw.flops(plan_, &additions, &multiplications, &fused);
  flops_ = additions + multiplications + 2 * fused;
}

template <typename Real>
HostPlan<Real>::~HostPlan() {
  Fftw<Real>& fftw = Fftw<Real>::Get();
  const std::scoped_lock lock(fftw.planning);
  fftw.destroy(plan_);
}

template <typename Real>
auto HostPlan<Real>::PlacementOf(Parts<Real> input, Parts<Real> output) const -> Placement {
  const auto address = [](const Real* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
  const auto separation = [&](Parts<Real> array, bool is_complex) {
    return is_complex ? address(array.imaginary) - address(array.real) : 0;
  };
  return {address(input.real) % kAlignment, address(output.real) % kAlignment,
          separation(input, kind_.input_is_complex()),
          separation(output, kind_.output_is_complex()), input.real == output.real};
}

template <typename Real>
bool HostPlan<Real>::Execute(Parts<Real> input, Parts<Real> output) const {
  if (PlacementOf(input, output) != placement_) return false;
  const Fftw<Real>& fftw = Fftw<Real>::Get();
  Orient(kind_, input, output);
  if (kind_.domain == Domain::kComplex) {
    fftw.dft(plan_, input.real, input.imaginary, output.real, output.imaginary);
  } else if (kind_.domain == Domain::kRealToComplex) {
    fftw.r2c(plan_, input.real, output.real, output.imaginary);
  } else if (kind_.domain == Domain::kComplexToReal) {
    std::vector<Real> copy(input.real, input.real + copied_reals_);
    if (!copy.empty()) input = {&copy[0], &copy[1]};
    fftw.c2r(plan_, input.real, input.imaginary, output.real);
  } else {
    fftw.r2r(plan_, input.real, output.real);
  }
  return true;
}

template class HostPlan<float>;
template class HostPlan<double>;

}  // namespace kiln::fftw
