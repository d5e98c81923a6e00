#include "tests/bench/workload/workload.h"

#include "client/cases/case.h"
#include "kernels/core/types.h"
#include "tests/bench/workload/blas_call.h"

namespace kiln::bench {
namespace {

using enum Routine;

// They keep the data in range over many calls in place, and allow no shortcut.
std::vector<Complex> ScalarsOf(const Blas& blas) {
  switch (blas.routine) {
    case kScal:
      return {-1};
    case kRot:
      return {0.6, 0.8};
    case kRotm:
      return {-1, 0.6, -0.8, 0.8, 0.6};
    case kAxpy:
    case kOmatcopy:
      return {0.5};
    case kGeam:
      return {0.5, 0.25};
    default:
      const std::string_view arguments = SignatureOf(blas.routine).arguments;
      if (arguments.find('b') != std::string_view::npos) return {1, 0};
      if (arguments.find('a') != std::string_view::npos) return {1};
      return {};
  }
}

}  // namespace

Workload Workload::Parse(const std::string& text, int64_t input_bytes) {
  Case parsed = ParseCase(text, input_bytes);
  Workload workload{.name = text, .problem = std::move(parsed.problem), .batch = parsed.batch};
  if (workload.blas()) workload.scalars = ScalarsOf(*workload.blas());
  return workload;
}

void Workload::AddOperand(Type type, int64_t bytes, bool read, bool written) {
  Operand operand{.type = type, .bytes = bytes, .written = written};
  const int index = static_cast<int>(operands.size());
  if (blas() && index == 0 && MatricesOf(*blas())[0].kind == Matrix::Kind::kTriangular) {
    operand.contents = NearlyDiagonal(type, MatricesOf(*blas())[0]);
  } else if (read && type != Type::kI64) {
    operand.contents = Pattern::Random(RealOf(type), index);
  }
  operands.push_back(std::move(operand));
}

double Workload::Flops() const {
  const Blas* call = blas();
  if (!call) return 0;
  const double m = call->m;
  const double n = call->n;
  const double k = call->k;
  const double side = call->side == Side::kLeft ? m : n;
  const double each = (IsComplex(call->type) ? 8.0 : 2.0) * batch;
  switch (call->routine) {
    case kGemm:
      return each * m * n * k;
    case kSymm:
    case kHemm:
      return each * m * n * side;
    case kSyrk:
    case kHerk:
      return each * n * n * k / 2;
    case kSyr2k:
    case kHer2k:
      return each * n * n * k;
    case kTrmm:
    case kTrsm:
      return each * m * n * side / 2;
    default:
      return 0;
  }
}

double Workload::Bytes() const {
  const std::vector<Matrix> matrices = blas() ? MatricesOf(*blas()) : std::vector<Matrix>();
  double bytes = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    // A transform out of place only leaves the gaps in its output as they are.
    const bool updated =
        operand.written && operand.contents && (blas() || (fft() && fft()->in_place));
    const bool half = i < matrices.size() && matrices[i].kind != Matrix::Kind::kGeneral &&
                      matrices[i].storage == Matrix::Storage::kFull;
    bytes += operand.bytes * (updated ? 2.0 : 1.0) * (half ? 0.5 : 1.0);
  }
  return bytes;
}

}  // namespace kiln::bench
