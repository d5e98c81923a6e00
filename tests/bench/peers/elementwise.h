// The steps that a user of cuFFT and cuBLAS writes between their calls, as one CUDA kernel.
#pragma once

#include <cstdint>

namespace kiln::bench {

// to = finish(scale * from, times or plus operand), over up to four axes.
struct Elementwise {
  static constexpr int kMaxRank = 4;
  enum class Combine : uint8_t { kNothing, kMultiply, kMultiplyConjugate, kAdd };
  enum class Finish : uint8_t { kNothing, kConjugate, kMagnitude, kPower, kRelu };
  struct Side {
    void* data = nullptr;
    bool complex = false;
    int strides[kMaxRank] = {};
  };

  bool is_double = false;
  // The fastest axis comes first. The result is dense, with fewer than 2^31 elements.
  int rank = 0;
  unsigned extents[kMaxRank] = {};
  // Past these, `from` reads as zeros.
  unsigned limits[kMaxRank] = {};
  Side from;
  Side operand;
  Side to;
  double scale = 1;
  Combine combine = Combine::kNothing;
  Finish finish = Finish::kNothing;
};

// On the default stream.
void Launch(const Elementwise& step);

}  // namespace kiln::bench
