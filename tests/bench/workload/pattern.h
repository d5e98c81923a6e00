// Random data that repeats, so that a device fills a large buffer from a small upload and the
// reference knows any element without holding the array.
#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "kiln/array.h"

namespace kiln::bench {

// Positions count real numbers: a complex element takes two.
class Pattern {
 public:
  // Uniform in [-1, 1], with a prime period. Equal arguments give the same object. Thread-safe.
  static std::shared_ptr<const Pattern> Random(Type real, int seed);

  // `values` repeat, and begin anew every `restart` positions unless that is 0.
  Pattern(Type real, std::vector<double> values, int64_t restart);

  double operator[](int64_t position) const {
    return values_[(restart_ ? position % restart_ : position) % values_.size()];
  }
  std::complex<double> Element(int64_t index, bool complex) const {
    if (complex) return {(*this)[2 * index], (*this)[2 * index + 1]};
    return (*this)[index];
  }
  std::span<const std::byte> period() const { return bytes_; }
  int64_t restart_bytes() const { return restart_ * SizeOf(real_); }

 private:
  Type real_;
  std::vector<double> values_;
  int64_t restart_;
  std::vector<std::byte> bytes_;
};

// The number that memory holds at `from`.
double Decode(Type real, const std::byte* from);

}  // namespace kiln::bench
