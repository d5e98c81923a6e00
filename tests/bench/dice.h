// The random numbers of a draw.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>

namespace kiln::bench {

// Its draws are the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}
  int Below(int count) { return static_cast<int>(engine_() % count); }
  double Between(double low, double high) {
    return low + (high - low) * (engine_() >> 11) * 0x1p-53;
  }
  int64_t LogUniform(double low, double high) {
    return std::llround(std::exp2(Between(std::log2(low), std::log2(high))));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace kiln::bench
