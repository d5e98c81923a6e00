// Short cosine and sine transforms, as products with their matrices in registers.
#pragma once

#include <cstdint>

#include "kernels/fft/planner.h"
#include "kiln/fft.h"

namespace kiln::fft {

// Past this, a Fourier transform takes fewer instructions.
inline constexpr int64_t kLongestMatrix = 32;

// All of the task's axes in one pass. Each has from 2 to kLongestMatrix points.
Pass MatrixPass(Planner& planner, const Task& task, Transform transform, bool orthogonalize);

}  // namespace kiln::fft
