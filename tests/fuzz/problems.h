// Any problem that the wire can carry, sensible or not.
#pragma once

#include <cmath>

#include "kernels/signature/routines.h"
#include "kiln/problem.h"
#include "tests/fuzz/input.h"

namespace kiln::fuzz {

class Problems {
 public:
  explicit Problems(Input& input) : in_(input) {}

  Problem Next() {
    switch (in_.Below(8)) {
      case 0:
      case 1:
      case 2:
        return NextBlas();
      case 3:
      case 4:
        return NextFft();
      case 5:
        return NextConvolution();
      case 6:
        return Stft{in_.Integer(),
                    in_.Integer(),
                    in_.Integer(),
                    Rarely().value_or(0),
                    NextType(),
                    in_.OneIn(2),
                    in_.UpTo(Stft::Result::kPower),
                    Number()};
      default:
        return NextPipeline();
    }
  }

  double Number() { return in_.OneOf<double>({1, 0, -2.5, 1e300, 1e-320, INFINITY, NAN}); }

 private:
  Type NextType() { return in_.UpTo(Type::kI64); }
  size_t Rank() { return in_.OneIn(32) ? in_.Below(40) : 1 + in_.Below(3); }
  std::optional<int64_t> Rarely() {
    return in_.OneIn(6) ? std::optional(in_.Integer()) : std::nullopt;
  }

  std::vector<int64_t> Integers(size_t count) {
    std::vector<int64_t> values(count);
    for (int64_t& value : values) value = in_.Integer();
    return values;
  }

  Array NextArray(size_t rank, bool with_shape = false) {
    if (in_.OneIn(32)) rank = Rank();
    return {.shape = Integers(with_shape || in_.OneIn(6) ? rank : 0),
            .strides = Integers(in_.OneIn(6) ? rank : 0),
            .distance = Rarely(),
            .planar = in_.OneIn(12)};
  }

  Pointwise NextPointwise() {
    return {.op = in_.UpTo(Pointwise::Op::kTanh),
            .value = {Number(), in_.OneIn(4) ? Number() : 0},
            .type = in_.OneIn(4) ? std::optional(NextType()) : std::nullopt,
            .operand = NextArray(in_.Below(3))};
  }

  Fft NextFft() {
    const size_t rank = Rank();
    Fft fft = {.shape = Integers(rank),
               .transform = in_.UpTo(Transform::kDst4),
               .precision = in_.UpTo(Precision::kF16),
               .norm = in_.UpTo(Norm::kForward),
               .in_place = in_.OneIn(4),
               .input = NextArray(rank),
               .output = NextArray(rank)};
    for (int count = in_.OneIn(3) ? in_.Below(4) : 0; count > 0; --count) {
      fft.axes.push_back(in_.OneIn(8) ? static_cast<int>(in_.Integer()) : in_.Below(3));
    }
    if (in_.OneIn(3)) fft.inverse = in_.OneIn(2);
    if (in_.OneIn(8)) fft.scale = Number();
    if (in_.OneIn(8)) fft.orthogonalize = in_.OneIn(2);
    return fft;
  }

  Convolution NextConvolution() {
    const size_t rank = Rank();
    return {NextArray(rank, true),
            NextArray(rank, !in_.OneIn(3)),
            NextType(),
            in_.UpTo(Convolution::Mode::kCircular),
            in_.OneIn(2),
            in_.OneIn(4),
            NextArray(rank)};
  }

  Pipeline NextPipeline() {
    const size_t rank = Rank();
    Pipeline pipeline = {
        .type = NextType(), .input = NextArray(rank, true), .output = NextArray(rank)};
    for (int count = in_.OneIn(16) ? in_.Below(20) : 1 + in_.Below(3); count > 0; --count) {
      const int kind = in_.Below(4);
      if (kind == 0) pipeline.steps.emplace_back(Fft{.transform = in_.UpTo(Transform::kDct2)});
      if (kind == 1) pipeline.steps.emplace_back(NextFft());
      if (kind == 2) pipeline.steps.emplace_back(Product{NextArray(2, true), in_.OneIn(2)});
      if (kind == 3) pipeline.steps.emplace_back(NextPointwise());
    }
    return pipeline;
  }

  Blas NextBlas() {
    Blas blas = {.routine = in_.UpTo(kLastRoutine),
                 .type = NextType(),
                 .order = in_.UpTo(Order::kRowMajor),
                 .trans_a = in_.UpTo(Transpose::kConjugate),
                 .trans_b = in_.UpTo(Transpose::kConjugate),
                 .side = in_.UpTo(Side::kRight),
                 .uplo = in_.UpTo(Triangle::kUpper),
                 .diag = in_.UpTo(Diagonal::kUnit),
                 .m = in_.Integer(),
                 .n = in_.Integer(),
                 .k = in_.Integer(),
                 .kl = Rarely().value_or(0),
                 .ku = Rarely().value_or(0),
                 .lda = Rarely(),
                 .ldb = Rarely(),
                 .ldc = Rarely(),
                 .incx = Rarely().value_or(1),
                 .incy = Rarely().value_or(1),
                 .incz = Rarely().value_or(1),
                 .distances = Integers(in_.OneIn(6) ? in_.Below(6) : 0)};
    if (in_.OneIn(8)) blas.result_type = NextType();
    if (in_.OneIn(8)) blas.math = Math::kTf32;
    blas.scalar_arrays = in_.OneIn(8);
    while (in_.OneIn(8)) blas.epilogue.push_back(NextPointwise());
    if (KindOf(blas.routine) != RoutineKind::kPatches) return blas;
    Patches& patches = blas.patches;
    patches = {.channels = in_.Integer(),
               .image = {in_.Integer(), in_.Integer()},
               .kernels = in_.Integer(),
               .flip = in_.OneIn(2)};
    for (auto* pair : {&patches.kernel, &patches.padding, &patches.stride, &patches.dilation}) {
      for (int64_t& value : *pair) value = Rarely().value_or(value);
    }
    return blas;
  }

  Input& in_;
};

}  // namespace kiln::fuzz
