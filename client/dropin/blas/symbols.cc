// The Fortran and CBLAS symbols of the reference BLAS.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <string_view>

#include "client/dropin/blas/serve.h"
#include "client/routines/rotations.h"

namespace kiln::dropin {
namespace {

using routines::Arguments;
using routines::TypeOf;

enum class CblasFlag : int {};

template <typename T, typename R>
struct Arrays {
  using In = const T*;
  using Out = T*;
  using Five = const R*;
};

template <typename T, typename R>
struct Fortran : Arrays<T, R> {
  using Op = const char*;
  using Uplo = Op;
  using Side = Op;
  using Diag = Op;
  using Size = const int*;
  using Scalar = const T*;
  using Real = const R*;
};

template <typename T, typename R>
struct Cblas : Arrays<T, R> {
  using Order = CblasFlag;
  using Op = CblasFlag;
  using Uplo = Op;
  using Side = Op;
  using Diag = Op;
  using Size = int;
  using Scalar = std::conditional_t<std::is_same_v<T, R>, T, const T*>;
  using Real = R;
};

// How each interface spells a flag's values, in the order of Kiln's enumerators.
struct Spelling {
  std::string_view letters;
  std::array<int, 3> codes;
};
constexpr Spelling SpellingOf(Order) { return {"cr", {102, 101}}; }
constexpr Spelling SpellingOf(Transpose) { return {"ntc", {111, 112, 113}}; }
constexpr Spelling SpellingOf(Triangle) { return {"lu", {122, 121}}; }
constexpr Spelling SpellingOf(Diagonal) { return {"nu", {131, 132}}; }
constexpr Spelling SpellingOf(Side) { return {"lr", {141, 142}}; }

constexpr char Lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

template <typename Flag, typename Matches>
void ReadFlag(Flag& field, const Matches& matches) {
  constexpr Spelling kSpelling = SpellingOf(Flag{});
  field = static_cast<Flag>(routines::kBadFlag);
  for (size_t value = 0; value < kSpelling.letters.size(); ++value) {
    if (matches(kSpelling.letters[value], kSpelling.codes[value])) field = static_cast<Flag>(value);
  }
}
template <typename Flag>
void Read(Flag& field, const char* text) {
  ReadFlag(field, [&](char letter, int) { return Lower(*text) == letter; });
}
template <typename Flag>
void Read(Flag& field, CblasFlag flag) {
  ReadFlag(field, [&](char, int code) { return static_cast<int>(flag) == code; });
}
template <typename Field>
void Read(Field& field, int size) {
  field = size;
}
template <typename Field>
void Read(Field& field, const int* size) {
  field = *size;
}

// Runs a call here if it should, and otherwise in the next BLAS. `first_index` is 1 in Fortran.
template <typename Result, typename... Parameters>
Result Dispatch(Arguments& arguments, Symbol& symbol, int first_index, Parameters... parameters) {
  HostStopwatch stopwatch;
  if constexpr (std::is_void_v<Result>) {
    if (Serve(arguments, symbol, stopwatch)) return;
  } else {
    std::conditional_t<std::is_integral_v<Result>, int64_t, Result> result{};
    arguments.AddArray(&result);
    arguments.blas.result_type = TypeOf<Result>();
    if (Serve(arguments, symbol, stopwatch)) {
      if constexpr (std::is_integral_v<Result>) {
        if (arguments.blas.n > 0 && arguments.blas.incx > 0) result += first_index;
      }
      return static_cast<Result>(result);
    }
  }
  return symbol.CallNext<Result>(parameters...);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define KILN_READ_Order KILN_READ_Size
#define KILN_PARAMETER(Interface, T, R, kind, name) Interface<T, R>::kind name
#define KILN_NAME(unused, kind, name) name
#define KILN_QUOTED_NAME(unused, kind, name) #name
#define KILN_DEFINE(Interface, first_index, Result, symbol, T, R, routine, ...)                   \
  KILN_API Result symbol(KILN_EACH(KILN_PARAMETER, (Interface, T, R), __VA_ARGS__)) {             \
    static constexpr const char* kNames[] = {KILN_EACH(KILN_QUOTED_NAME, (), __VA_ARGS__)};       \
    static constinit Symbol self(#symbol, kNames);                                                \
    if (self.passes_all()) return self.CallNext<Result>(KILN_EACH(KILN_NAME, (), __VA_ARGS__));   \
    Arguments arguments(Routine::routine, TypeOf<T>());                                           \
    KILN_READ(__VA_ARGS__);                                                                       \
    return Dispatch<Result>(arguments, self, first_index, KILN_EACH(KILN_NAME, (), __VA_ARGS__)); \
  }
#define KILN_FORTRAN(Result, T, R, name, ...) \
  KILN_DEFINE(Fortran, 1, Result, name##_, T, R, __VA_ARGS__)
#define KILN_CBLAS(Result, T, R, name, ...) \
  KILN_DEFINE(Cblas, 0, Result, cblas_##name, T, R, __VA_ARGS__)

#define KILN_VECTOR(T, R, name, Name, ...) \
  KILN_FORTRAN(void, T, R, name, __VA_ARGS__) KILN_CBLAS(void, T, R, name, __VA_ARGS__)
#define KILN_MATRIX(T, R, name, Name, routine, ...)    \
  KILN_FORTRAN(void, T, R, name, routine, __VA_ARGS__) \
  KILN_CBLAS(void, T, R, name, routine, (Order, order), __VA_ARGS__)
#define KILN_REAL(T, R, name, Name, ...) \
  KILN_FORTRAN(R, T, R, name, __VA_ARGS__) KILN_CBLAS(R, T, R, name, __VA_ARGS__)
#define KILN_INDEX(T, R, name, Name, ...) \
  KILN_FORTRAN(int, T, R, name, __VA_ARGS__) KILN_CBLAS(size_t, T, R, name, __VA_ARGS__)
#define KILN_COMPLEX(T, R, name, Name, ...) \
  KILN_FORTRAN(T, T, R, name, __VA_ARGS__)  \
  KILN_CBLAS(void, T, R, name##_sub, __VA_ARGS__, (Out, result))
// NOLINTEND(bugprone-macro-parentheses)

KILN_VECTOR_ROUTINES(KILN_VECTOR)
KILN_MATRIX_ROUTINES(KILN_MATRIX)
KILN_FOR_ALL(KILN_MATRIX, trmm, kTrmm, KILN_TRSM, KILN_B(Out))
KILN_REAL_REDUCTIONS(KILN_REAL)
KILN_REAL(float, double, dsdot, , kDot, (Size, n), KILN_X(In), KILN_Y(In))
KILN_INDEX_REDUCTIONS(KILN_INDEX, amax, kIamax)
KILN_COMPLEX_REDUCTIONS(KILN_COMPLEX)

KILN_API float sdsdot_(const int* n, const float* start, const float* x, const int* incx,
                       const float* y, const int* incy) {
  return static_cast<float>(*start + dsdot_(n, x, incx, y, incy));
}
KILN_API float cblas_sdsdot(int n, float start, const float* x, int incx, const float* y,
                            int incy) {
  return sdsdot_(&n, &start, x, &incx, y, &incy);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define KILN_ROTG(T, R, name, ...)                                                  \
  KILN_API void name##_(T* a, T* b, R* c, T* s) { routines::Rotg(*a, *b, *c, *s); } \
  KILN_API void cblas_##name(T* a, T* b, R* c, T* s) { routines::Rotg(*a, *b, *c, *s); }
#define KILN_ROTMG(T, R, name, ...)                                   \
  KILN_API void name##_(R* d1, R* d2, R* x1, const R* y1, R* param) { \
    routines::Rotmg(*d1, *d2, *x1, *y1, param);                       \
  }                                                                   \
  KILN_API void cblas_##name(R* d1, R* d2, R* x1, R y1, R* param) {   \
    routines::Rotmg(*d1, *d2, *x1, y1, param);                        \
  }
#define KILN_CABS1(T, R, name, ...)                                          \
  KILN_API R name##_(const R* z) { return std::abs(z[0]) + std::abs(z[1]); } \
  KILN_API R cblas_##name(const R* z) { return name##_(z); }
// NOLINTEND(bugprone-macro-parentheses)

KILN_FOR_ALL(KILN_ROTG, rotg, )
KILN_FOR_REAL(KILN_ROTMG, rotmg, )
KILN_FOR_REAL(KILN_CABS1, cabs1, )

KILN_API int lsame_(const char* a, const char* b) { return Lower(*a) == Lower(*b) ? 1 : 0; }

}  // namespace kiln::dropin
