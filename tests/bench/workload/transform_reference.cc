// Transforms by FFTW; convolutions and a pipeline's other steps by their definitions.
#include <fftw3.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numbers>

#include "tests/bench/workload/fft_call.h"
#include "tests/bench/workload/reference.h"

namespace kiln::bench {
namespace {

using Values = std::vector<Complex>;
using enum Transform;

Values Gather(const Workload& workload, const FftSide& side, int64_t item) {
  Values values(side.Count());
  const Pattern& first = *workload.operands[side.operand].contents;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t index = side.Index(item, i);
    values[i] = first.Element(index, side.complex && !side.planar);
    if (side.planar) values[i].imag((*workload.operands[side.operand + 1].contents)[index]);
  }
  return values;
}

// Of a long result, runs of elements all along it.
void Scatter(const Values& values, const FftSide& side, int64_t item, Reference& reference) {
  constexpr int64_t kRun = 4096;
  const int64_t count = std::ssize(values);
  const int64_t spacing = std::max(kRun, count / 16);
  for (int64_t i = 0; i < count; ++i) {
    if (i % spacing >= kRun && i < count - kRun) continue;
    const int64_t index = side.Index(item, i);
    reference.Add(side.operand, index, values[i], side.complex && !side.planar);
    if (side.planar) reference.Add(side.operand + 1, index, values[i].imag(), false);
  }
}

// The inverse of type 2 is type 3, and the other way round.
Transform Directed(const FftCall& call) {
  const Transform transform = call.fft.transform;
  if (!call.inverse) return transform;
  if (transform == kDct2 || transform == kDct3) return transform == kDct2 ? kDct3 : kDct2;
  if (transform == kDst2 || transform == kDst3) return transform == kDst2 ? kDst3 : kDst2;
  return transform;
}

// SciPy's weights, which make a DCT or DST orthogonal.
void WeighEnds(const FftCall& call, bool input, Values& values) {
  const Transform kind = Directed(call);
  const bool first = kind == kDct1 || kind == (input ? kDct3 : kDct2);
  const bool last = kind == kDct1 || kind == (input ? kDst3 : kDst2);
  if (call.fft.norm != Norm::kOrtho || (!first && !last)) return;
  const FftSide dense = FftSide::Dense(call.fft.shape, false, 0);
  for (int axis : call.axes) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const int64_t place = i / dense.strides[axis] % dense.shape[axis];
      if ((first && place == 0) || (last && place == dense.shape[axis] - 1)) {
        values[i] *= input ? std::numbers::sqrt2 : 1 / std::numbers::sqrt2;
      }
    }
  }
}

// Real numbers lie in the real parts of `input` and of the result.
fftw_plan Plan(const FftCall& call, Values& input, Values& output) {
  const FftSide from = FftSide::Dense(call.input.shape, true, 0);
  const FftSide to = FftSide::Dense(call.output.shape, true, 0);
  const auto dimension = [&](int axis) {
    return fftw_iodim64{call.fft.shape[axis], from.strides[axis] * (call.input.complex ? 1 : 2),
                        to.strides[axis] * (call.output.complex ? 1 : 2)};
  };
  std::vector<fftw_iodim64> axes;
  std::vector<fftw_iodim64> loops;
  for (int axis : call.axes) axes.push_back(dimension(axis));
  for (int axis = 0; axis < std::ssize(from.shape); ++axis) {
    if (std::ranges::count(call.axes, axis) == 0) loops.push_back(dimension(axis));
  }
  const auto plan = [&](auto planner, auto... rest) {
    return planner(axes.size(), axes.data(), loops.size(), loops.data(), rest..., FFTW_ESTIMATE);
  };
  auto* in = reinterpret_cast<fftw_complex*>(input.data());
  auto* out = reinterpret_cast<fftw_complex*>(output.data());
  const Transform kind = Directed(call);
  if (kind == kComplex) return plan(fftw_plan_guru64_dft, in, out, call.inverse ? 1 : -1);
  if (kind == kRealToComplex) return plan(fftw_plan_guru64_dft_r2c, *in, out);
  if (kind == kComplexToReal) return plan(fftw_plan_guru64_dft_c2r, in, *out);
  constexpr std::array kKinds = {FFTW_REDFT00, FFTW_REDFT10, FFTW_REDFT01, FFTW_REDFT11,
                                 FFTW_RODFT00, FFTW_RODFT10, FFTW_RODFT01, FFTW_RODFT11};
  const std::vector kinds(axes.size(), kKinds[static_cast<int>(kind) - static_cast<int>(kDct1)]);
  return plan(fftw_plan_guru64_r2r, *in, *out, kinds.data());
}

Values Transformed(const FftCall& call, Values input) {
  static std::mutex planner;
  Values output(call.output.Count());
  WeighEnds(call, true, input);
  std::unique_lock lock(planner);
  fftw_plan plan = Plan(call, input, output);
  lock.unlock();
  fftw_execute(plan);
  for (Complex& value : output) value *= call.scale;
  WeighEnds(call, false, output);
  lock.lock();
  fftw_destroy_plan(plan);
  return output;
}

void AddResults(const Workload& workload, const Fft& fft, Reference& reference) {
  const FftCall call(fft);
  for (int64_t item : reference.Items(call.input.Count())) {
    Scatter(Transformed(call, Gather(workload, call.input, item)), call.output, item, reference);
  }
}

void AddFiltered(const Workload& workload, const Convolution& problem, Reference& reference) {
  const bool complex = IsComplex(problem.type);
  const std::vector<int64_t>& shape = problem.signal.shape;
  const FftCall forward({.shape = shape, .transform = complex ? kComplex : kRealToComplex});
  const FftCall back(
      {.shape = shape, .transform = complex ? kComplex : kComplexToReal, .inverse = true});
  const Values filter = Gather(workload, forward.output, 0);
  for (int64_t item : reference.Items(forward.input.Count())) {
    Values spectrum = Transformed(forward, Gather(workload, forward.input, item));
    for (size_t i = 0; i < filter.size(); ++i) {
      spectrum[i] *= problem.correlate ? std::conj(filter[i]) : filter[i];
    }
    Scatter(Transformed(back, spectrum), FftSide::Dense(shape, complex, 2), item, reference);
  }
}

void AddResults(const Workload& workload, const Convolution& problem, Reference& reference) {
  using Mode = Convolution::Mode;
  if (problem.filter_is_spectrum) return AddFiltered(workload, problem, reference);
  const bool complex = IsComplex(problem.type);
  const bool circular = problem.mode == Mode::kCircular;
  const FftSide signal = FftSide::Dense(problem.signal.shape, complex, 0);
  const FftSide filter = FftSide::Dense(problem.filter.shape, complex, 1);
  auto [shape, skipped] = KeptPart(problem);
  for (size_t axis = 0; problem.correlate && !circular && axis < shape.size(); ++axis) {
    skipped[axis] -= filter.shape[axis] - 1;
  }
  const FftSide output = FftSide::Dense(shape, complex, 2);
  const Values taps = Gather(workload, filter, 0);
  const int64_t samples = std::clamp<int64_t>((1 << 22) / filter.Count(), 4, 256);
  for (int64_t item : reference.Items(signal.Count())) {
    const Values values = Gather(workload, signal, item);
    for (int64_t sample = 0; sample < samples; ++sample) {
      const int64_t position = sample * (output.Count() - 1) / (samples - 1);
      Complex sum = 0;
      for (int64_t tap = 0; tap < std::ssize(taps); ++tap) {
        int64_t source = 0;
        bool inside = true;
        for (size_t axis = 0; axis < shape.size(); ++axis) {
          const int64_t shift = tap / filter.strides[axis] % filter.shape[axis];
          int64_t place = position / output.strides[axis] % shape[axis] + skipped[axis] +
                          (problem.correlate ? shift : -shift);
          if (circular) place = (place + shape[axis]) % shape[axis];
          inside = inside && place >= 0 && place < signal.shape[axis];
          source += place * signal.strides[axis];
        }
        if (inside) sum += values[source] * (problem.correlate ? std::conj(taps[tap]) : taps[tap]);
      }
      reference.Add(output.operand, output.Index(item, position), sum, complex);
    }
  }
}

void AddResults(const Workload& workload, const Stft& stft, Reference& reference) {
  const bool complex = IsComplex(stft.type);
  const int64_t length = stft.length ? stft.length : stft.frame;
  const FftCall call({.shape = {length}, .transform = complex ? kComplex : kRealToComplex});
  const int64_t frames = (stft.samples - stft.frame) / stft.hop + 1;
  const FftSide row = FftSide::Dense(call.output.shape, stft.result == Stft::Result::kComplex, 2);
  for (int64_t item : reference.Items(length)) {
    for (int64_t frame : {int64_t{0}, frames / 2, frames - 1}) {
      Values values(length);
      for (int64_t i = 0; i < stft.frame; ++i) {
        const int64_t index = item * stft.samples + frame * stft.hop + i;
        values[i] = workload.operands[0].contents->Element(index, complex) *
                    (*workload.operands[1].contents)[i];
      }
      values = Transformed(call, values);
      for (Complex& value : values) {
        if (stft.result == Stft::Result::kMagnitude) value = std::abs(value);
        if (stft.result == Stft::Result::kPower) value = std::norm(value);
      }
      Scatter(values, row, item * frames + frame, reference);
    }
  }
}

// One item on its way through a pipeline.
class Flow {
 public:
  Flow(const Workload& workload, const Pipeline& pipeline, int64_t item)
      : workload_(workload),
        item_(item),
        side_(FftSide::Dense(pipeline.input.shape, IsComplex(pipeline.type), 0)),
        values_(Gather(workload, side_, item)) {}

  void operator()(const Fft& step) {
    const FftCall call = FftCall::OfStep(step, side_.shape);
    values_ = Transformed(call, values_);
    side_ = call.output;
  }

  void operator()(const Product& step) {
    const Values matrix = NextOperand(step.matrix);
    const int64_t columns = step.matrix.shape[1];
    const size_t rank = side_.shape.size();
    const size_t axis = step.matrix_on_left && rank > 1 ? rank - 2 : rank - 1;
    const int64_t terms = side_.shape[axis];
    const int64_t inner = side_.strides[axis];
    const int64_t length = side_.shape[axis] = step.matrix.shape[step.matrix_on_left ? 0 : 1];
    side_ = FftSide::Dense(side_.shape, side_.complex, 0);
    Values sums(side_.Count());
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      const int64_t place = i / inner % length;
      const int64_t first = i / inner / length * terms * inner + i % inner;
      for (int64_t k = 0; k < terms; ++k) {
        sums[i] += values_[first + k * inner] *
                   matrix[step.matrix_on_left ? place * columns + k : k * columns + place];
      }
    }
    values_ = std::move(sums);
  }

  void operator()(const Pointwise& step) {
    using enum Pointwise::Op;
    Values operand;
    FftSide broadcast;
    if (step.op == kMultiply || step.op == kAdd) {
      operand = NextOperand(step.operand);
      broadcast = FftSide::Broadcast(step.operand.shape, side_.shape);
    }
    for (int64_t i = 0; i < std::ssize(values_); ++i) {
      Complex& value = values_[i];
      if (step.op == kMultiply) value *= operand[broadcast.Index(0, i)];
      if (step.op == kAdd) value += operand[broadcast.Index(0, i)];
      if (step.op == kMagnitude) value = std::abs(value);
      if (step.op == kPower) value = std::norm(value);
      if (step.op == kRelu) value = std::max(value.real(), 0.0);
    }
    if (step.op == kMagnitude || step.op == kPower) side_.complex = false;
  }

  void AddTo(Reference& reference) const {
    Scatter(values_, FftSide::Dense(side_.shape, side_.complex, operand_ + 1), item_, reference);
  }

 private:
  Values NextOperand(const Array& array) {
    return Gather(workload_, FftSide::Dense(array.shape, side_.complex, ++operand_), 0);
  }

  const Workload& workload_;
  int64_t item_;
  FftSide side_;
  Values values_;
  int operand_ = 0;
};

void AddResults(const Workload& workload, const Pipeline& pipeline, Reference& reference) {
  // Products make an item dear, so only small ones are sampled thrice.
  for (int64_t item :
       reference.Items(100.0 * FftSide::Dense(pipeline.input.shape, true, 0).Count())) {
    Flow flow(workload, pipeline, item);
    for (const Pipeline::Step& step : pipeline.steps) std::visit(flow, step);
    flow.AddTo(reference);
  }
}

}  // namespace

void AddTransformResults(const Workload& workload, Reference& reference) {
  const Problem& problem = workload.problem;
  if (workload.fft()) return AddResults(workload, *workload.fft(), reference);
  if (const auto* stft = std::get_if<Stft>(&problem)) return AddResults(workload, *stft, reference);
  if (const auto* steps = std::get_if<Pipeline>(&problem))
    return AddResults(workload, *steps, reference);
  AddResults(workload, std::get<Convolution>(problem), reference);
}

}  // namespace kiln::bench
