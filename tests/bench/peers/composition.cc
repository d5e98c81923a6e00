#include "tests/bench/peers/composition.h"

#include <cublas_v2.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "kernels/core/types.h"
#include "tests/bench/peers/cuda_system.h"
#include "tests/bench/peers/cufft_plan.h"
#include "tests/bench/peers/elementwise.h"

namespace kiln::bench {
namespace {

using Shape = std::vector<int64_t>;
using Combine = Elementwise::Combine;
using Finish = Elementwise::Finish;

// cuFFT has one batch axis, so an inner axis takes a call for each item. Past this many it is no
// fair peer.
constexpr int64_t kMaxCalls = 256;

struct NoPeer : std::exception {};

// An array on the device. Axis 0 is the batch.
struct Value {
  std::byte* data = nullptr;
  bool complex = false;
  Shape shape;
  Shape strides = FftSide::Dense(shape, complex, 0).strides;
  // Set for a temporary, which is free again once no value holds this.
  std::shared_ptr<std::byte> memory;
  // What the elements have yet to be multiplied by. A user folds it into a neighbouring step.
  double scale = 1;
};

Shape WithBatch(int64_t batch, Shape shape) {
  shape.insert(shape.begin(), batch);
  return shape;
}

int64_t CountOf(const Shape& shape) { return FftSide::Dense(shape, false, 0).Count(); }

// Each method adds a step and gives its result, which lies at `to` or else in a temporary.
class Composition {
 public:
  explicit Composition(bool is_double) : is_double_(is_double) {}

  // `from` is padded with zeros or cropped to `shape`.
  Value Map(const Value& from, const Shape& shape, Combine combine, const Value& operand,
            Finish finish, std::byte* to) {
    const bool complex = from.complex && finish != Finish::kMagnitude && finish != Finish::kPower;
    const bool in_place = from.memory && complex == from.complex && shape == from.shape &&
                          from.strides == Value{.shape = shape}.strides;
    Value result = to == nullptr && in_place ? from : Place(to, complex, shape);
    result.scale = 1;
    Elementwise step{.is_double = is_double_,
                     .from = {from.data, from.complex},
                     .operand = {operand.data, operand.complex},
                     .to = {result.data, complex},
                     .scale = from.scale,
                     .combine = combine,
                     .finish = finish};
    if (std::max(CountOf(shape), from.shape[0] * from.strides[0]) >
        std::numeric_limits<int>::max()) {
      throw NoPeer();
    }
    const Shape broadcast = FftSide::Broadcast(operand.shape, shape).strides;
    for (size_t axis = shape.size(); axis-- > 0;) {
      AddAxis(step, shape[axis], from.shape[axis], from.strides[axis], broadcast[axis]);
    }
    steps_.emplace_back([step] { Launch(step); });
    return result;
  }

  Value Resized(const Value& from, const Shape& shape, std::byte* to = nullptr) {
    return Map(from, shape, Combine::kNothing, {}, Finish::kNothing, to);
  }

  // `call` is of one item.
  Value Transformed(const Value& from, const FftCall& call, std::byte* to = nullptr) {
    const int first = call.axes.front();
    const int end = call.axes.back() + 1;
    const Shape& shape = call.fft.shape;
    const int64_t outer = from.shape[0] * CountOf({shape.begin(), shape.begin() + first});
    const int64_t inner = CountOf({shape.begin() + end, shape.end()});
    const bool complex = call.fft.transform == Transform::kComplex;
    if (call.fft.transform >= Transform::kDct1 || call.input.complex != from.complex ||
        end - first != std::ssize(call.axes) || end - first > 3 ||
        (inner > 1 && (outer > kMaxCalls || !complex))) {
      throw NoPeer();
    }
    Fft block{.shape = {shape.begin() + first, shape.begin() + end},
              .transform = call.fft.transform,
              .precision = is_double_ ? Precision::kF64 : Precision::kF32};
    if (inner > 1) {
      const Shape strides(from.strides.begin() + 1 + first, from.strides.begin() + 1 + end);
      block.input = block.output = {.strides = strides, .distance = 1};
    }
    const auto plan = std::make_shared<CufftPlan>(FftCall(block), inner > 1 ? inner : outer);
    work_bytes_ = std::max(work_bytes_, plan->scratch_bytes());
    spoils_input_ |= !call.output.complex && !from.memory;
    Value result =
        to == nullptr && complex && from.memory
            ? from
            : Place(to, call.output.complex, WithBatch(from.shape[0], call.output.shape));
    result.scale = from.scale * call.scale;
    steps_.emplace_back([plan, in = from.data, out = result.data, inverse = call.inverse,
                         calls = inner > 1 ? outer : 1,
                         step = CountOf(block.shape) * inner * ElementBytes(true)] {
      for (int64_t i = 0; i < calls; ++i) plan->Run(in + i * step, out + i * step, inverse);
    });
    return result;
  }

  Value Multiplied(const Value& from, const Product& product, std::byte* matrix, std::byte* to) {
    const bool left = product.matrix_on_left;
    if (left && from.shape.size() < 3) throw NoPeer();
    const size_t axis = from.shape.size() - (left ? 2 : 1);
    Shape shape = from.shape;
    const int64_t k = std::exchange(shape[axis], product.matrix.shape[left ? 0 : 1]);
    Value result = Place(to, from.complex, shape);
    result.scale = from.scale;
    // cuBLAS sees every array transposed, so the factors change sides.
    const int64_t m = shape.back();
    const int64_t n = left ? shape[axis] : CountOf(shape) / m;
    const int64_t items = CountOf(shape) / (m * n);
    const cudaDataType type = is_double_ ? (from.complex ? CUDA_C_64F : CUDA_R_64F)
                                         : (from.complex ? CUDA_C_32F : CUDA_R_32F);
    steps_.emplace_back([=, is_double = is_double_, a = left ? from.data : matrix,
                         b = left ? matrix : from.data, c = result.data] {
      static const std::array<float, 4> kSingles = {1, 0, 0, 0};
      static const std::array<double, 4> kDoubles = {1, 0, 0, 0};
      const auto scalar = [&](int i) -> const void* {
        if (is_double) return &kDoubles[i];
        return &kSingles[i];
      };
      CheckCublas(cublasGemmStridedBatchedEx_64(
          Handle(), CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, scalar(0), a, type, m, m * k, b, type, k, 0,
          scalar(2), c, type, m, m * n, items, is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
          CUBLAS_GEMM_DEFAULT));
    });
    return result;
  }

  // The plans could share one work area.
  Call Finished(const Value& result) const {
    int64_t bytes = work_bytes_;
    for (const auto& [size, memory] : temporaries_) bytes += size;
    return {.enqueue =
                [steps = steps_, kept = temporaries_] {
                  for (const auto& step : steps) step();
                },
            .scale = result.scale,
            .spoils_input = spoils_input_,
            .scratch_bytes = bytes};
  }

  int64_t ElementBytes(bool complex) const {
    return int64_t{is_double_ ? 8 : 4} * (complex ? 2 : 1);
  }

 private:
  static void CheckCublas(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
  }

  static cublasHandle_t Handle() {
    static cublasHandle_t handle = nullptr;
    if (handle == nullptr) CheckCublas(cublasCreate(&handle));
    return handle;
  }

  // Merges the axis into the faster one before it where it can, which saves the kernel a division.
  static void AddAxis(Elementwise& step, int64_t extent, int64_t limit, int64_t from,
                      int64_t operand) {
    const int last = step.rank - 1;
    if (last >= 0 && step.limits[last] == step.extents[last] &&
        from == int64_t{step.extents[last]} * step.from.strides[last] &&
        operand == int64_t{step.extents[last]} * step.operand.strides[last]) {
      step.limits[last] *= std::min(limit, extent);
      step.extents[last] *= extent;
      return;
    }
    if (step.rank == Elementwise::kMaxRank) throw NoPeer();
    step.extents[step.rank] = extent;
    step.limits[step.rank] = std::min(limit, extent);
    step.from.strides[step.rank] = static_cast<int>(from);
    step.operand.strides[step.rank++] = static_cast<int>(operand);
  }

  Value Place(std::byte* to, bool complex, const Shape& shape) {
    if (to != nullptr) return {to, complex, shape};
    const int64_t bytes = CountOf(shape) * ElementBytes(complex);
    auto found = std::find_if(temporaries_.lower_bound(bytes), temporaries_.end(),
                              [](const auto& each) { return each.second.use_count() == 1; });
    if (found == temporaries_.end()) found = temporaries_.emplace(bytes, CudaAllocate(bytes));
    return {
        .data = found->second.get(), .complex = complex, .shape = shape, .memory = found->second};
  }

  bool is_double_;
  std::vector<std::function<void()>> steps_;
  std::multimap<int64_t, std::shared_ptr<std::byte>> temporaries_;
  int64_t work_bytes_ = 0;
  bool spoils_input_ = false;
};

// Gives each kind of problem its steps.
struct Composer {
  Composition& steps;
  int64_t batch;
  const std::vector<std::byte*>& operands;

  Value operator()(const Blas&) const { throw NoPeer(); }

  Value operator()(const Fft& fft) const {
    const FftCall call(fft);
    if (call.input.planar || call.output.planar || !fft.input.strides.empty() ||
        (fft.in_place && fft.transform != Transform::kComplex)) {
      throw NoPeer();
    }
    return steps.Transformed({operands[0], call.input.complex, WithBatch(batch, call.input.shape)},
                             call, operands.back());
  }

  Value operator()(const Convolution& problem) const {
    const bool complex = IsComplex(problem.type);
    const bool circular = problem.mode == Convolution::Mode::kCircular;
    const KeptPart kept(problem);
    Shape padded = problem.signal.shape;
    for (size_t axis = 0; !circular && axis < padded.size(); ++axis) {
      int64_t& length = padded[axis];
      length += problem.filter.shape[axis] - 1 - kept.start[axis];
      while (length % 2 != 0 || !IsSmooth(length, 7)) ++length;
    }
    const FftCall forward(
        {.shape = padded, .transform = complex ? Transform::kComplex : Transform::kRealToComplex});
    const FftCall back({.shape = padded,
                        .transform = complex ? Transform::kComplex : Transform::kComplexToReal,
                        .inverse = true});

    Value filter{operands[1], true, WithBatch(1, forward.output.shape)};
    if (!problem.filter_is_spectrum) {
      filter = {operands[1], complex, WithBatch(1, problem.filter.shape)};
      if (!circular) filter = Padded(filter, padded, problem.correlate);
      filter = steps.Transformed(filter, forward);
    }
    Value value{operands[0], complex, WithBatch(batch, problem.signal.shape)};
    if (padded != problem.signal.shape) value = Padded(value, padded, false);
    value = steps.Transformed(value, forward, circular && complex ? operands[2] : nullptr);
    value =
        steps.Map(value, value.shape,
                  circular && problem.correlate ? Combine::kMultiplyConjugate : Combine::kMultiply,
                  filter, Finish::kNothing, value.memory ? nullptr : value.data);
    value = steps.Transformed(value, back, circular ? operands[2] : nullptr);
    if (circular) return value;
    for (size_t axis = 0; axis < padded.size(); ++axis) {
      value.data += kept.start[axis] * value.strides[axis + 1] * steps.ElementBytes(complex);
    }
    return steps.Resized(value, WithBatch(batch, kept.shape), operands[2]);
  }

  Value operator()(const Stft& stft) const {
    const bool complex = IsComplex(stft.type);
    const bool plain = stft.result == Stft::Result::kComplex;
    const int64_t frames = (stft.samples - stft.frame) / stft.hop + 1;
    const Shape shape = {frames, stft.length == 0 ? stft.frame : stft.length};
    Value value{operands[0], complex, {batch, frames, stft.frame}, {stft.samples, stft.hop, 1}};
    value = steps.Map(value, WithBatch(batch, shape), Combine::kMultiply,
                      {operands[1], false, {stft.frame}}, Finish::kNothing, nullptr);
    const FftCall call({.shape = shape,
                        .axes = {1},
                        .transform = complex ? Transform::kComplex : Transform::kRealToComplex});
    value = steps.Transformed(value, call, plain ? operands[2] : nullptr);
    if (plain) return value;
    return steps.Map(value, value.shape, Combine::kNothing, {},
                     stft.result == Stft::Result::kPower ? Finish::kPower : Finish::kMagnitude,
                     operands[2]);
  }

  Value operator()(const Pipeline& pipeline) const {
    Value value{operands[0], IsComplex(pipeline.type), WithBatch(batch, pipeline.input.shape)};
    auto operand = operands.begin();
    for (auto step = pipeline.steps.begin(); step != pipeline.steps.end(); ++step) {
      const auto target = [&] {
        return step + 1 == pipeline.steps.end() ? operands.back() : nullptr;
      };
      if (const auto* fft = std::get_if<Fft>(&*step)) {
        const Shape item(value.shape.begin() + 1, value.shape.end());
        value = steps.Transformed(value, FftCall::OfStep(*fft, item), target());
      } else if (const auto* product = std::get_if<Product>(&*step)) {
        value = steps.Multiplied(value, *product, *++operand, target());
      } else if (FinishOf(*step) != Finish::kNothing) {
        value = steps.Map(value, value.shape, Combine::kNothing, {}, FinishOf(*step), target());
      } else {
        const auto& pointwise = std::get<Pointwise>(*step);
        // One kernel also does the step that follows, if that has no operand.
        const bool fused =
            step + 1 != pipeline.steps.end() && FinishOf(step[1]) != Finish::kNothing;
        const Finish finish = fused ? FinishOf(*++step) : Finish::kNothing;
        value = steps.Map(value, value.shape,
                          pointwise.op == Pointwise::Op::kAdd ? Combine::kAdd : Combine::kMultiply,
                          {*++operand, value.complex, pointwise.operand.shape}, finish, target());
      }
    }
    return value;
  }

  // For a correlation the filter is also reversed and conjugated.
  Value Padded(Value value, const Shape& item, bool reversed) const {
    for (size_t axis = 1; reversed && axis < value.shape.size(); ++axis) {
      value.data +=
          (value.shape[axis] - 1) * value.strides[axis] * steps.ElementBytes(value.complex);
      value.strides[axis] *= -1;
    }
    return steps.Map(value, WithBatch(value.shape[0], item), Combine::kNothing, {},
                     reversed ? Finish::kConjugate : Finish::kNothing, nullptr);
  }

  static Finish FinishOf(const Pipeline::Step& step) {
    using enum Pointwise::Op;
    const auto* pointwise = std::get_if<Pointwise>(&step);
    if (pointwise == nullptr || pointwise->op == kMultiply || pointwise->op == kAdd)
      return Finish::kNothing;
    if (pointwise->op == kRelu) return Finish::kRelu;
    return pointwise->op == kPower ? Finish::kPower : Finish::kMagnitude;
  }
};

}  // namespace

std::vector<Call> Compose(const Workload& workload, const std::vector<std::byte*>& operands) try {
  const Type real = RealOf(workload.operands[0].type);
  if (SizeOf(real) == 2) return {};
  Composition steps(real == Type::kF64);
  return {steps.Finished(std::visit(Composer{steps, workload.batch, operands}, workload.problem))};
} catch (const NoPeer&) {
  return {};
}

}  // namespace kiln::bench
