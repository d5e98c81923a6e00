// The BLAS functions of the C API.
#include <array>
#include <type_traits>

#include "client/c/call.h"
#include "client/c/memory.h"
#include "client/routines/rotations.h"

namespace kiln::c {
namespace {

using routines::TypeOf;

// The C API's flags have the values of Kiln's own.
template <typename Flag, typename Value>
requires std::is_enum_v<Flag>
void Read(Flag& field, Value value) {
  constexpr unsigned kValues = std::is_same_v<Flag, Transpose> ? 4 : 2;
  const auto code = static_cast<unsigned>(value);
  field = static_cast<Flag>(code < kValues ? code : routines::kBadFlag);
}
void Read(int64_t& field, int size) { field = size; }
void Read(std::optional<int64_t>& field, int size) { field = size; }

void AddList(Call& call, const void* list) {
  call.AddArray(list);
  call.listed = true;
}

template <typename T>
void SetResult(Call& call, T* result) {
  call.result = result;
  call.blas.result_type = TypeOf<T>();
}

template <typename T, typename R>
kilnStatus_t Rotg(kilnHandle_t handle, T* a, T* b, R* c, T* s) {
  return Guard([&] {
    ContextOf(handle);
    std::array values = {Fetch(a), Fetch(b), T{}};
    R cosine = 0;
    routines::Rotg(values[0], values[1], cosine, values[2]);
    Put(c, cosine);
    Put(s, values[2]);
    Put(a, values[0]);
    Put(b, values[1]);
  });
}

template <typename R>
kilnStatus_t Rotmg(kilnHandle_t handle, R* d1, R* d2, R* x1, const R* y1, R* param) {
  return Guard([&] {
    ContextOf(handle);
    std::array values = {Fetch(d1), Fetch(d2), Fetch(x1)};
    std::array<R, 5> h{};
    Copy(h.data(), param, sizeof h);
    routines::Rotmg(values[0], values[1], values[2], Fetch(y1), h.data());
    Copy(param, h.data(), sizeof h);
    Put(d1, values[0]);
    Put(d2, values[1]);
    Put(x1, values[2]);
  });
}

Type TypeFrom(kilnDataType_t type) {
  switch (type) {
    case KILN_R_32F:
      return Type::kF32;
    case KILN_R_64F:
      return Type::kF64;
    case KILN_R_16F:
      return Type::kF16;
    case KILN_C_32F:
      return Type::kC64;
    case KILN_C_64F:
      return Type::kC128;
    case KILN_R_16BF:
      return Type::kBF16;
  }
  throw Error(Code::kUnimplemented, "type: is no kilnDataType_t");
}

}  // namespace

#define KILN_READ_Stride(to, name) (to).strides[(to).array_count - 1] = (name)
#define KILN_READ_Batch(to, name) (to).batch = (name)
#define KILN_READ_InList AddList
#define KILN_READ_OutList AddList
#define KILN_READ_Result SetResult
#define KILN_READ_RealResult SetResult
#define KILN_READ_Index SetResult
#define KILN_C_ROUTINE(T, R, lower, Upper, routine, ...) \
  KILN_C_FUNCTION(T, R, Upper, __VA_ARGS__) {            \
    Call arguments(Routine::routine, TypeOf<T>());       \
    KILN_READ(__VA_ARGS__);                              \
    return Run(handle, arguments);                       \
  }
KILN_C_ROUTINES

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define KILN_ROTG(T, R, lower, Upper, ...)                                         \
  KILN_API kilnStatus_t kiln##Upper(kilnHandle_t handle, T* a, T* b, R* c, T* s) { \
    return Rotg(handle, a, b, c, s);                                               \
  }
#define KILN_ROTMG(T, R, lower, Upper, ...)                                                        \
  KILN_API kilnStatus_t kiln##Upper(kilnHandle_t handle, R* d1, R* d2, R* x1, const R* y1, R* h) { \
    return Rotmg(handle, d1, d2, x1, y1, h);                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)
KILN_FOR_ALL(KILN_ROTG, rotg, )
KILN_FOR_REAL(KILN_ROTMG, rotmg, )

KILN_API kilnStatus_t kilnGemmStridedBatchedEx(
    kilnHandle_t handle, kilnOperation_t trans_a, kilnOperation_t trans_b, int m, int n, int k,
    const void* alpha, const void* a, kilnDataType_t a_type, int lda, long long stride_a,
    const void* b, kilnDataType_t b_type, int ldb, long long stride_b, const void* beta, void* c,
    kilnDataType_t c_type, int ldc, long long stride_c, int batch, kilnComputeType_t compute,
    kilnGemmAlgo_t /*algorithm*/) {
  Call arguments(Routine::kGemm, Type::kF32);
  KILN_READ((Op, trans_a), (Op, trans_b), KILN_M_N, (Size, k), KILN_A(In), (Stride, stride_a),
            KILN_B(In), (Stride, stride_b), (Out, c), (Size, ldc), (Stride, stride_c),
            (Batch, batch));
  const kilnStatus_t status = Guard([&] {
    const bool wide = c_type == KILN_R_64F || c_type == KILN_C_64F;
    const bool single = compute == KILN_COMPUTE_32F || compute == KILN_COMPUTE_32F_FAST_TF32;
    if (a_type != b_type || (wide ? compute != KILN_COMPUTE_64F : !single)) {
      throw Error(Code::kUnimplemented, "types: a and b must share one, and compute match c's");
    }
    const Type result = TypeFrom(c_type);
    const Type scalar = SizeOf(result) == 2 ? Type::kF32 : result;
    arguments.blas.type = TypeFrom(a_type);
    arguments.blas.result_type = result;
    if (compute == KILN_COMPUTE_32F_FAST_TF32) arguments.blas.math = Math::kTf32;
    arguments.scalars = {{{alpha, scalar}, {beta, scalar}}};
    arguments.scalar_count = 2;
  });
  return status == KILN_STATUS_SUCCESS ? Run(handle, arguments) : status;
}

KILN_API kilnStatus_t kilnGemmEx(kilnHandle_t handle, kilnOperation_t trans_a,
                                 kilnOperation_t trans_b, int m, int n, int k, const void* alpha,
                                 const void* a, kilnDataType_t a_type, int lda, const void* b,
                                 kilnDataType_t b_type, int ldb, const void* beta, void* c,
                                 kilnDataType_t c_type, int ldc, kilnComputeType_t compute,
                                 kilnGemmAlgo_t algorithm) {
  return kilnGemmStridedBatchedEx(handle, trans_a, trans_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                  b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algorithm);
}

}  // namespace kiln::c
