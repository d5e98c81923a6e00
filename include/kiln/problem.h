// What to compute, free of memory, offsets, batch count and scalars: those belong to a job.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "kiln/array.h"
#include "kiln/blas.h"
#include "kiln/fft.h"

namespace kiln {

// A pipeline's GEMM step: x times a matrix operand, or the operand times x, on x's last two axes.
struct Product {
  // Its shape is required.
  Array matrix;
  bool matrix_on_left = false;
};

// Steps that run as one job, each on the result of the one before, which stays on the device.
// Operands: input, the operands of the steps in their order, output.
struct Pipeline {
  // An Fft step takes its precision from its input, and its shape too where it gives none.
  using Step = std::variant<Fft, Product, Pointwise>;
  Type type = Type::kC64;
  // Its shape is required.
  Array input;
  std::vector<Step> steps;
  Array output;
};

using Problem = std::variant<Fft, Blas, Convolution, Stft, Pipeline>;

}  // namespace kiln
