// A case with its scalars and its data.
#pragma once

#include <complex>
#include <memory>
#include <string>
#include <vector>

#include "kiln/problem.h"
#include "tests/bench/workload/pattern.h"

namespace kiln::bench {

using Complex = std::complex<double>;

struct Operand {
  Type type = Type::kF32;
  int64_t bytes = 0;
  bool written = false;
  // Null if the call does not look at the operand's contents.
  std::shared_ptr<const Pattern> contents;
};

struct Workload {
  std::string name;
  Problem problem;
  int64_t batch = 1;
  std::vector<Complex> scalars;
  // Empty until the daemon has described the job.
  std::vector<Operand> operands;

  static Workload Parse(const std::string& text, int64_t input_bytes);
  void AddOperand(Type type, int64_t bytes, bool read, bool written);

  const Blas* blas() const { return std::get_if<Blas>(&problem); }
  const Fft* fft() const { return std::get_if<Fft>(&problem); }
  // Of one call, for GEMM and its kin. Otherwise 0: memory bounds the call.
  double Flops() const;
  // The least that one call reads and writes.
  double Bytes() const;
};

}  // namespace kiln::bench
