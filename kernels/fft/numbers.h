// Number theory and roots of unity on the host.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace kiln::fft {

// Ascending, with repeats.
std::vector<int64_t> PrimeFactors(int64_t n);
// Ascending.
std::vector<int64_t> Divisors(int64_t n);
bool IsSmooth(int64_t n, int64_t largest_prime);
// The numbers in [low, high] with no prime factor above `largest_prime`, ascending.
std::vector<int64_t> SmoothNumbers(int64_t low, int64_t high, int largest_prime);
// g^0 ... g^(prime - 2) for the least generator g modulo `prime`.
std::vector<int32_t> GeneratorPowers(int64_t prime);

// exp(-2 pi i exponent / order), exact on the axes and symmetric between the octants.
std::complex<long double> UnitRoot(int64_t exponent, int64_t order);

// Many roots of one order, each as the product of two from short tables.
class RootsOfUnity {
 public:
  explicit RootsOfUnity(int64_t order);
  // For an exponent in [0, order).
  std::complex<long double> operator[](int64_t exponent) const;

 private:
  int fine_bits_;
  std::vector<std::complex<long double>> fine_;
  std::vector<std::complex<long double>> coarse_;
};

// The forward transform of a smooth length, for tables. T is double or long double.
template <typename T>
std::vector<std::complex<T>> HostTransform(std::vector<std::complex<T>> values);

}  // namespace kiln::fft
