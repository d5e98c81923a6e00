#include "client/dropin/fftw/plan.h"

#include <algorithm>
#include <array>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>

#include "client/dropin/offload.h"
#include "client/host/memory.h"
#include "kiln/client.h"

namespace kiln::fftw {
namespace {

// What a job costs with a local daemon, and what FFTW reaches on one core.
constexpr double kJobSeconds = 25e-6;
constexpr double kJobBytesPerSecond = 6e9;
constexpr double kHostFlopsPerSecond = 4e9;
// Beyond this a job's copies use several threads.
constexpr size_t kMostHostBytes = size_t{4} << 20;
// A plan that was not measured can be ten times slower once one transform leaves the cache.
constexpr size_t kMostHostItemBytes = size_t{256} << 10;

// Never destroyed, since programs transform in their own destructors too.
const Client& Daemon() {
  static const Client* const client = new Client();
  return *client;
}

template <typename Work>
auto OrStop(Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "libkiln_fftw3: cannot compute a transform, so stopping: %s\n",
                 error.what());
    std::abort();
  }
}

template <typename Iterator>
int64_t Product(Iterator first, Iterator last) {
  return std::accumulate(first, last, int64_t{1}, std::multiplies());
}

// Copies between the bins of a real FFT and the same numbers in the order of `kind`.
template <typename Real>
void Repack(int kind, int64_t n, int64_t inner, std::span<std::complex<Real>> bins,
            std::span<const Real> from, std::span<Real> to) {
  const int64_t half = n / 2 + 1;
  for (int64_t row = 0; row * inner < std::ssize(bins); ++row) {
    const int64_t k = row % half;
    const int64_t low = (row / half * n + k) * inner;
    const int64_t high = low + (n - 2 * k) * inner;
    const bool paired = k != 0 && 2 * k != n;
    for (int64_t i = 0; i < inner; ++i) {
      std::complex<Real>& bin = bins[row * inner + i];
      if (kind == kHc2r) {
        bin = {from[low + i], paired ? from[high + i] : 0};
      } else if (!paired) {
        to[low + i] = bin.real();
      } else {
        to[low + i] = kind == kDht ? bin.real() - bin.imag() : bin.real();
        to[high + i] = kind == kDht ? bin.real() + bin.imag() : bin.imag();
      }
    }
  }
}

bool KeepsType(const Fft& fft) {
  return fft.transform != Transform::kRealToComplex && fft.transform != Transform::kComplexToReal;
}

Fft InPlace(Fft fft) {
  fft.in_place = true;
  return fft;
}

}  // namespace

template <typename Real>
Plan<Real>* Plan<Real>::Create(const std::optional<Geometry>& geometry, Parts<Real> input,
                               Parts<Real> output) {
  if (!geometry) return nullptr;
  return OrStop([&] { return new Plan(*geometry, input, output); });
}

template <typename Real>
Plan<Real>::Plan(const Geometry& geometry, Parts<Real> input, Parts<Real> output)
    : input_(geometry.input_is_complex()),
      output_(geometry.output_is_complex()),
      input_array_(input),
      output_array_(output) {
  // The dense form keeps the input's order of axes, so that most arrays are in it already.
  std::vector<Dim> dims = geometry.transformed;
  const int rank = static_cast<int>(dims.size());
  std::ranges::copy_if(geometry.looped, std::back_inserter(dims),
                       [](const Dim& dim) { return dim.n != 1; });
  std::vector<int> order(dims.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int index) { return std::abs(dims[index].input_stride); });

  const Domain domain = geometry.domain;
  std::vector<int64_t> shape;
  std::vector<int> axes(rank);
  for (const int index : order) {
    const Dim& dim = dims[index];
    const int64_t bins = index == rank - 1 ? dim.n / 2 + 1 : dim.n;
    input_.AddAxis(domain == Domain::kComplexToReal ? bins : dim.n, dim.input_stride);
    output_.AddAxis(domain == Domain::kRealToComplex ? bins : dim.n, dim.output_stride);
    if (index < rank) axes[index] = static_cast<int>(shape.size());
    shape.push_back(dim.n);
  }
  if (input_.reals() == 0) return;

  if (domain == Domain::kRealToReal) {
    AddRealPasses(shape, axes, geometry.kinds);
  } else if (domain == Domain::kComplex) {
    AddPass(shape, axes, {.inverse = geometry.backward});
  } else {
    const bool forward = domain == Domain::kRealToComplex;
    AddPass(shape, axes,
            {.transform = forward ? Transform::kRealToComplex : Transform::kComplexToReal});
  }
  KeepOnHostIfQuicker(geometry);
  if (!on_host_) Bake();
}

template <typename Real>
void Plan<Real>::KeepOnHostIfQuicker(const Geometry& geometry) {
  const dropin::Offload mode = dropin::ReadOffload();
  const bool optional = mode == dropin::Offload::kAuto;
  const size_t bytes = (input_.reals() + output_.reals()) * sizeof(Real);
  size_t item_bytes = bytes;
  for (const Dim& loop : geometry.looped) item_bytes /= loop.n;
  const bool large = bytes > kMostHostBytes || item_bytes > kMostHostItemBytes;
  if (mode == dropin::Offload::kAll || (optional && large)) return;
  auto plan = HostPlan<Real>::Create(geometry, input_array_, output_array_,
                                     input_.IsDense(input_array_) ? input_.reals() : 0);
  const double job_seconds = kJobSeconds + static_cast<double>(bytes) / kJobBytesPerSecond;
  if (!plan || (optional && plan->flops() / kHostFlopsPerSecond > job_seconds)) return;
  flops_ = plan->flops();
  on_host_ = std::move(plan);
}

template <typename Real>
void Plan<Real>::AddPass(const std::vector<int64_t>& shape, std::vector<int> axes, Fft fft,
                         std::optional<int> packing) {
  const int leading = std::ranges::min(axes);
  for (int& axis : axes) axis -= leading;
  fft.shape.assign(shape.begin() + leading, shape.end());
  fft.axes = std::move(axes);
  fft.precision = sizeof(Real) == sizeof(double) ? Precision::kF64 : Precision::kF32;
  fft.scale = 1;
  passes_.push_back({std::move(fft), Product(shape.begin(), shape.begin() + leading), packing});
}

template <typename Real>
void Plan<Real>::AddRealPasses(const std::vector<int64_t>& shape, const std::vector<int>& axes,
                               const std::vector<int>& kinds) {
  using enum Transform;
  // In the order of RealKind.
  constexpr std::array kTransforms = {kRealToComplex, kComplexToReal, kRealToComplex, kDct1,
                                      kDct3,          kDct2,          kDct4,          kDst1,
                                      kDst3,          kDst2,          kDst4};
  std::map<int, std::vector<int>> axes_of_kind;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (kinds[i] <= kDht) {
      AddPass(shape, {axes[i]}, {.transform = kTransforms[kinds[i]]}, kinds[i]);
    } else {
      axes_of_kind[kinds[i]].push_back(axes[i]);
    }
  }
  for (const auto& [kind, together] : axes_of_kind) {
    AddPass(shape, together, {.transform = kTransforms[kind]});
  }
}

template <typename Real>
bool Plan<Real>::IsPaddedInPlace(Parts<Real> input, Parts<Real> output) const {
  const Pass& pass = passes_.front();
  const Fft& fft = pass.fft;
  if (input.real != output.real || KeepsType(fft) || pass.packing ||
      fft.axes.back() + 1 != std::ssize(fft.shape)) {
    return false;
  }
  const int64_t n = fft.shape.back();
  const int64_t pitch = 2 * (n / 2 + 1);
  return fft.transform == Transform::kRealToComplex
             ? input_.HasRows(n, pitch) && output_.IsDense(output)
             : output_.HasRows(n, pitch) && input_.IsDense(input);
}

template <typename Real>
void Plan<Real>::Bake() {
  const bool padded = IsPaddedInPlace(input_array_, output_array_);
  bool in_place = input_array_.real == output_array_.real && input_.IsDense(input_array_) &&
                  output_.IsDense(output_array_);
  for (const Pass& pass : passes_) {
    const Fft fft = padded || (in_place && KeepsType(pass.fft)) ? InPlace(pass.fft) : pass.fft;
    flops_ += Daemon().Describe(fft, {.batch = pass.batch}, {.bake = true}).flops;
    in_place = true;
  }
}

template <typename Real>
void Plan<Real>::Execute(Parts<Real> input, Parts<Real> output) const {
  if (passes_.empty() || (on_host_ && on_host_->Execute(input, output))) return;
  OrStop([&] {
    if (IsPaddedInPlace(input, output)) {
      const std::span<Real> array(input.real, std::max(input_.reals(), output_.reals()));
      return Run(passes_.front(), array, array);
    }
    std::span<Real> from(input.real, input_.reals());
    std::span<Real> to(output.real, output_.reals());
    std::unique_ptr<Real[]> gathered;
    std::unique_ptr<Real[]> unscattered;
    if (!output_.IsDense(output)) {
      unscattered = host::MakeScratch<Real>(to.size());
      to = {unscattered.get(), to.size()};
    }
    const bool overlap =
        from.data() < to.data() + to.size() && to.data() < from.data() + from.size();
    const bool in_place = from.data() == to.data() && KeepsType(passes_.front().fft);
    if (!input_.IsDense(input) || (overlap && !in_place)) {
      gathered = host::MakeScratch<Real>(from.size());
      from = {gathered.get(), from.size()};
      input_.Gather(input, from.data());
    }
    for (const Pass& pass : passes_) Run(pass, std::exchange(from, to), to);
    if (unscattered) output_.Scatter(to.data(), output);
  });
}

template <typename Real>
void Plan<Real>::Run(const Pass& pass, std::span<const Real> input, std::span<Real> output) {
  const JobOptions job{.batch = pass.batch};
  if (!pass.packing) {
    if (input.data() == output.data()) {
      Daemon().Run(InPlace(pass.fft), {output}, job);
    } else {
      Daemon().Run(pass.fft, {input, output}, job);
    }
    return;
  }
  const int64_t n = pass.fft.shape.front();
  const int64_t inner = Product(pass.fft.shape.begin() + 1, pass.fft.shape.end());
  std::vector<std::complex<Real>> bins(pass.batch * (n / 2 + 1) * inner);
  if (pass.packing != kHc2r) Daemon().Run(pass.fft, {input, bins}, job);
  Repack<Real>(*pass.packing, n, inner, bins, input, output);
  if (pass.packing == kHc2r) Daemon().Run(pass.fft, {bins, output}, job);
}

template <typename Real>
std::string Plan<Real>::Text() const {
  std::string text = on_host_ ? "(fftw" : "(kiln";
  for (const Pass& pass : passes_) {
    text += " (batch-" + std::to_string(pass.batch);
    for (const int axis : pass.fft.axes) text += " " + std::to_string(pass.fft.shape[axis]);
    text += ")";
  }
  return text + ")";
}

template class Plan<float>;
template class Plan<double>;

}  // namespace kiln::fftw
