// The FFT plans of the C API.
#include <array>
#include <memory>

#include "client/c/memory.h"

struct kilnfftPlan {
  kilnfftType type = KILNFFT_C2C;
  int batch = 1;
  // Forward and out of place. Executions change the rest.
  kiln::Fft fft;
  kiln::Plan compiled;
};

namespace kiln::c {
namespace {

// Of the side that is real in a transform of the kind `real_in`.
Type TypeOfSide(const Fft& fft, Transform real_in) {
  const bool wide = fft.precision == Precision::kF64;
  if (fft.transform == real_in) return wide ? Type::kF64 : Type::kF32;
  return wide ? Type::kC128 : Type::kC64;
}
Type InputType(const Fft& fft) { return TypeOfSide(fft, Transform::kRealToComplex); }
Type OutputType(const Fft& fft) { return TypeOfSide(fft, Transform::kComplexToReal); }

Fft FftOf(kilnfftType type) {
  Fft fft{.scale = 1};
  if (type == KILNFFT_Z2Z || type == KILNFFT_D2Z || type == KILNFFT_Z2D) {
    fft.precision = Precision::kF64;
  } else {
    Require(type == KILNFFT_C2C || type == KILNFFT_R2C || type == KILNFFT_C2R, "type",
            "is no kilnfftType");
  }
  if (type == KILNFFT_R2C || type == KILNFFT_D2Z) fft.transform = Transform::kRealToComplex;
  if (type == KILNFFT_C2R || type == KILNFFT_Z2D) fft.transform = Transform::kComplexToReal;
  return fft;
}

Array Embedded(int rank, const int* sizes, int64_t stride, int64_t distance) {
  Array array{.strides = std::vector<int64_t>(rank, stride), .distance = distance};
  for (int axis = rank - 1; axis > 0; --axis) {
    Require(sizes[axis] > 0 &&
                !__builtin_mul_overflow(array.strides[axis], sizes[axis], &array.strides[axis - 1]),
            "embedding", "its sizes must be positive, and not too large");
  }
  return array;
}

kilnfftResult Execute(kilnfftHandle handle, kilnfftType type, const void* in, void* out,
                      int direction) {
  return Guard([&] {
    const kilnfftPlan& plan = Deref(handle, "plan");
    Require(plan.type == type, "plan", "was made for another type of transform");
    Require(direction == KILNFFT_FORWARD || direction == KILNFFT_INVERSE, "direction",
            "must be KILNFFT_FORWARD or KILNFFT_INVERSE");
    const bool reversed = plan.fft.transform == Transform::kComplex && direction == KILNFFT_INVERSE;
    std::vector<ArrayRef> operands = {OperandAt(in, InputType(plan.fft), "in")};
    if (in != out) operands.push_back(OperandAt(out, OutputType(plan.fft), "out"));
    if (in != out && !reversed) return plan.compiled.Run(operands, {.batch = plan.batch});
    Fft fft = plan.fft;
    if (reversed) fft.inverse = true;
    fft.in_place = in == out;
    Connection().Run(fft, operands, {.batch = plan.batch});
  });
}

kilnfftResult PlanDense(kilnfftHandle* plan, std::initializer_list<int> sizes, kilnfftType type,
                        int batch) {
  return kilnfftPlanMany(plan, static_cast<int>(sizes.size()), sizes.begin(), nullptr, 1, 0,
                         nullptr, 1, 0, type, batch);
}

}  // namespace

KILN_API kilnfftResult kilnfftPlanMany(kilnfftHandle* plan, int rank, const int* n,
                                       const int* inembed, int istride, int idist,
                                       const int* onembed, int ostride, int odist, kilnfftType type,
                                       int batch) {
  return Guard([&] {
    Deref(plan, "plan") = nullptr;
    Require(rank >= 1 && rank <= 32, "rank", "must be from 1 to 32");
    Require(batch >= 1, "batch", "must be positive");
    auto made = std::make_unique<kilnfftPlan>(kilnfftPlan{type, batch, FftOf(type)});
    made->fft.shape.assign(&Deref(n, "n"), n + rank);
    if (inembed != nullptr && onembed != nullptr) {
      made->fft.input = Embedded(rank, inembed, istride, idist);
      made->fft.output = Embedded(rank, onembed, ostride, odist);
    }
    made->compiled = Connection().CreatePlan(made->fft, {.batch = batch});
    *plan = made.release();
  });
}

KILN_API kilnfftResult kilnfftPlan1d(kilnfftHandle* plan, int nx, kilnfftType type, int batch) {
  return PlanDense(plan, {nx}, type, batch);
}
KILN_API kilnfftResult kilnfftPlan2d(kilnfftHandle* plan, int nx, int ny, kilnfftType type) {
  return PlanDense(plan, {nx, ny}, type, 1);
}
KILN_API kilnfftResult kilnfftPlan3d(kilnfftHandle* plan, int nx, int ny, int nz,
                                     kilnfftType type) {
  return PlanDense(plan, {nx, ny, nz}, type, 1);
}

KILN_API kilnfftResult kilnfftDestroy(kilnfftHandle plan) {
  return Guard([&] { delete &Deref(plan, "plan"); });
}

KILN_API kilnfftResult kilnfftExecC2C(kilnfftHandle plan, const kilnComplex* in, kilnComplex* out,
                                      int direction) {
  return Execute(plan, KILNFFT_C2C, in, out, direction);
}
KILN_API kilnfftResult kilnfftExecR2C(kilnfftHandle plan, const float* in, kilnComplex* out) {
  return Execute(plan, KILNFFT_R2C, in, out, KILNFFT_FORWARD);
}
KILN_API kilnfftResult kilnfftExecC2R(kilnfftHandle plan, const kilnComplex* in, float* out) {
  return Execute(plan, KILNFFT_C2R, in, out, KILNFFT_INVERSE);
}
KILN_API kilnfftResult kilnfftExecZ2Z(kilnfftHandle plan, const kilnDoubleComplex* in,
                                      kilnDoubleComplex* out, int direction) {
  return Execute(plan, KILNFFT_Z2Z, in, out, direction);
}
KILN_API kilnfftResult kilnfftExecD2Z(kilnfftHandle plan, const double* in,
                                      kilnDoubleComplex* out) {
  return Execute(plan, KILNFFT_D2Z, in, out, KILNFFT_FORWARD);
}
KILN_API kilnfftResult kilnfftExecZ2D(kilnfftHandle plan, const kilnDoubleComplex* in,
                                      double* out) {
  return Execute(plan, KILNFFT_Z2D, in, out, KILNFFT_INVERSE);
}

}  // namespace kiln::c
