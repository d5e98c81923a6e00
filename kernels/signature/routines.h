// Every BLAS routine: its name, and the kind of work that it is.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kiln/blas.h"

namespace kiln {

// The routines of a kind share the code that gives their arrays and lowers them to kernels.
enum class RoutineKind : uint8_t {
  // Level 1.
  kMap,
  kReduction,
  kSearch,
  // Level 2.
  kVectorProduct,
  kVectorTriangle,
  kOuterProduct,
  // Level 3.
  kProduct,
  kSolve,
  kMatrixSum,
  kPatches,
};

struct RoutineInfo {
  Routine routine;
  std::string_view name;
  RoutineKind kind;
  // The sizes that it takes, in their order. "chw" is an image.
  std::string_view sizes;
};

// In the order of Routine.
inline constexpr auto kRoutines = [] {
  using enum Routine;
  using enum RoutineKind;
  return std::to_array<RoutineInfo>({
      {kGemm, "gemm", kProduct, "mnk"},
      {kSymm, "symm", kProduct, "mn"},
      {kHemm, "hemm", kProduct, "mn"},
      {kSyrk, "syrk", kProduct, "nk"},
      {kHerk, "herk", kProduct, "nk"},
      {kSyr2k, "syr2k", kProduct, "nk"},
      {kHer2k, "her2k", kProduct, "nk"},
      {kTrmm, "trmm", kProduct, "mn"},
      {kTrsm, "trsm", kSolve, "mn"},
      {kGemv, "gemv", kVectorProduct, "mn"},
      {kGbmv, "gbmv", kVectorProduct, "mn"},
      {kSymv, "symv", kVectorProduct, "n"},
      {kSbmv, "sbmv", kVectorProduct, "n"},
      {kSpmv, "spmv", kVectorProduct, "n"},
      {kHemv, "hemv", kVectorProduct, "n"},
      {kHbmv, "hbmv", kVectorProduct, "n"},
      {kHpmv, "hpmv", kVectorProduct, "n"},
      {kTrmv, "trmv", kVectorTriangle, "n"},
      {kTbmv, "tbmv", kVectorTriangle, "n"},
      {kTpmv, "tpmv", kVectorTriangle, "n"},
      {kTrsv, "trsv", kVectorTriangle, "n"},
      {kTbsv, "tbsv", kVectorTriangle, "n"},
      {kTpsv, "tpsv", kVectorTriangle, "n"},
      {kGer, "ger", kOuterProduct, "mn"},
      {kGerc, "gerc", kOuterProduct, "mn"},
      {kSyr, "syr", kOuterProduct, "n"},
      {kSpr, "spr", kOuterProduct, "n"},
      {kSyr2, "syr2", kOuterProduct, "n"},
      {kSpr2, "spr2", kOuterProduct, "n"},
      {kHer, "her", kOuterProduct, "n"},
      {kHpr, "hpr", kOuterProduct, "n"},
      {kHer2, "her2", kOuterProduct, "n"},
      {kHpr2, "hpr2", kOuterProduct, "n"},
      {kSwap, "swap", kMap, "n"},
      {kScal, "scal", kMap, "n"},
      {kCopy, "copy", kMap, "n"},
      {kAxpy, "axpy", kMap, "n"},
      {kRot, "rot", kMap, "n"},
      {kRotm, "rotm", kMap, "n"},
      {kDot, "dot", kReduction, "n"},
      {kDotc, "dotc", kReduction, "n"},
      {kNrm2, "nrm2", kReduction, "n"},
      {kAsum, "asum", kReduction, "n"},
      {kSum, "sum", kReduction, "n"},
      {kIamax, "iamax", kSearch, "n"},
      {kIamin, "iamin", kSearch, "n"},
      {kImax, "imax", kSearch, "n"},
      {kImin, "imin", kSearch, "n"},
      {kOmatcopy, "omatcopy", kMatrixSum, "mn"},
      {kGeam, "geam", kMatrixSum, "mn"},
      {kHad, "had", kMap, "n"},
      {kIm2col, "im2col", kPatches, "chw"},
      {kCol2im, "col2im", kPatches, "chw"},
      {kConvgemm, "convgemm", kPatches, "chw"},
  });
}();

static_assert([] {
  for (size_t i = 0; i < kRoutines.size(); ++i) {
    if (kRoutines[i].routine != static_cast<Routine>(i)) return false;
  }
  return true;
}());

inline constexpr Routine kLastRoutine = kRoutines.back().routine;

constexpr RoutineKind KindOf(Routine routine) {
  return kRoutines.at(static_cast<size_t>(routine)).kind;
}

}  // namespace kiln
