// The arguments of a routine of kiln/c/routines.h, whichever interface they came through.
#pragma once

#include <array>
#include <complex>
#include <type_traits>

#include "kiln/blas.h"
#include "kiln/c/routines.h"

namespace kiln::routines {

template <typename T>
constexpr Type TypeOf() {
  if (std::is_same_v<T, float>) return Type::kF32;
  if (std::is_same_v<T, double>) return Type::kF64;
  if (std::is_same_v<T, kilnComplex>) return Type::kC64;
  if (std::is_same_v<T, kilnDoubleComplex>) return Type::kC128;
  return std::is_same_v<T, kilnHalf> ? Type::kF16 : Type::kI64;
}

// The value of a flag that an interface does not know.
inline constexpr int kBadFlag = 255;

struct Scalar {
  const void* address = nullptr;
  Type type = Type::kF32;

  // Of one in host memory.
  std::complex<double> Value() const;
};

// Arrays and scalars are in the routine's order. Nothing that they point to has been read.
struct Arguments {
  Blas blas;
  std::array<void*, 3> arrays{};
  std::array<Scalar, 5> scalars{};
  int array_count = 0;
  int scalar_count = 0;

  Arguments(Routine routine, Type type) : blas{.routine = routine, .type = type} {}

  void AddArray(const void* array) { arrays[array_count++] = const_cast<void*>(array); }
  template <typename T>
  void AddScalar(const T* scalar) {
    scalars[scalar_count++] = {scalar, TypeOf<T>()};
  }
  // CBLAS passes real scalars by value. They must outlive this object.
  void AddScalar(const float& scalar) { AddScalar(&scalar); }
  void AddScalar(const double& scalar) { AddScalar(&scalar); }
  template <typename T>
  void AddFive(const T* values) {
    for (int i = 0; i < 5; ++i) AddScalar(values == nullptr ? nullptr : values + i);
  }
};

}  // namespace kiln::routines

// Reads the parameters into `arguments`. The interface has an overload of Read(field, parameter)
// for its flags and sizes.
#define KILN_READ(...) KILN_EACH(KILN_READ_ONE, (arguments), __VA_ARGS__)
#define KILN_READ_ONE(to, kind, name) KILN_READ_##kind(to, name)
#define KILN_READ_Size(to, name) Read((to).blas.name, name)
#define KILN_READ_Op KILN_READ_Size
#define KILN_READ_Uplo KILN_READ_Size
#define KILN_READ_Side KILN_READ_Size
#define KILN_READ_Diag KILN_READ_Size
#define KILN_READ_Scalar(to, name) (to).AddScalar(name)
#define KILN_READ_Real KILN_READ_Scalar
#define KILN_READ_Five(to, name) (to).AddFive(name)
#define KILN_READ_In(to, name) (to).AddArray(name)
#define KILN_READ_Out KILN_READ_In
