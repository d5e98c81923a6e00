#include "kernels/fft/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

namespace kiln::fft {
namespace {

// std::complex's operator also handles infinities, which makes it several times slower.
template <typename T>
std::complex<T> Multiply(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// One Stockham step: `span` interleaved transforms become `span * radix` shorter ones.
template <typename T>
void HostStage(const std::vector<std::complex<T>>& in, std::vector<std::complex<T>>& out,
               int64_t radix, int64_t span, const RootsOfUnity& roots) {
  const auto step = static_cast<int64_t>(in.size()) / radix;
  std::vector<std::complex<T>> matrix(radix * radix);
  std::vector<std::complex<T>> twiddles(radix);
  for (int64_t i = 0; i < radix * radix; ++i) matrix[i] = UnitRoot(i / radix * (i % radix), radix);
  for (int64_t start = 0; start < step; start += span) {
    for (int64_t k = 1; k < radix; ++k) twiddles[k] = roots[start * k];
    for (int64_t lane = 0; lane < span; ++lane) {
      const std::complex<T>* x = &in[start + lane];
      std::complex<T>* y = &out[start * radix + lane];
      for (int64_t k = 0; k < radix; ++k) {
        std::complex<T> sum = x[0];
        for (int64_t j = 1; j < radix; ++j) {
          sum += k == 0 ? x[j * step] : Multiply(x[j * step], matrix[k * radix + j]);
        }
        y[k * span] = k == 0 ? sum : Multiply(sum, twiddles[k]);
      }
    }
  }
}

}  // namespace

std::vector<int64_t> PrimeFactors(int64_t n) {
  std::vector<int64_t> factors;
  for (int64_t p = 2; p * p <= n; p += p == 2 ? 1 : 2) {
    for (; n % p == 0; n /= p) factors.push_back(p);
  }
  if (n > 1) factors.push_back(n);
  return factors;
}

std::vector<int64_t> Divisors(int64_t n) {
  std::vector<int64_t> divisors = {1};
  size_t fresh = 0;
  int64_t previous = 0;
  for (const int64_t prime : PrimeFactors(n)) {
    const size_t begin = prime == previous ? fresh : 0;
    fresh = divisors.size();
    for (size_t i = begin; i < fresh; ++i) divisors.push_back(divisors[i] * prime);
    previous = prime;
  }
  std::ranges::sort(divisors);
  return divisors;
}

bool IsSmooth(int64_t n, int64_t largest_prime) {
  for (int64_t p = 2; p <= largest_prime && n > 1; ++p) {
    while (n % p == 0) n /= p;
  }
  return n == 1;
}

std::vector<int64_t> SmoothNumbers(int64_t low, int64_t high, int largest_prime) {
  std::vector<int64_t> numbers = {1};
  for (int prime = 2; prime <= largest_prime; ++prime) {
    if (PrimeFactors(prime).size() > 1) continue;
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (numbers[i] * prime <= high) numbers.push_back(numbers[i] * prime);
    }
  }
  std::erase_if(numbers, [&](int64_t n) { return n < low || n > high; });
  std::ranges::sort(numbers);
  return numbers;
}

std::vector<int32_t> GeneratorPowers(int64_t prime) {
  for (int64_t generator = 2;; ++generator) {
    std::vector<int32_t> powers = {1};
    for (int64_t x = generator; x != 1; x = x * generator % prime) powers.push_back(x);
    if (std::ssize(powers) == prime - 1) return powers;
  }
}

std::complex<long double> UnitRoot(int64_t exponent, int64_t order) {
  // In units of a turn / (8 * order), folded into the first octant by integer arithmetic.
  int64_t angle = 8 * ((exponent % order + order) % order);
  const bool lower_half = angle > 4 * order;
  if (lower_half) angle = 8 * order - angle;
  const bool left_half = angle > 2 * order;
  if (left_half) angle = 4 * order - angle;
  const bool steep = angle > order;
  if (steep) angle = 2 * order - angle;
  const long double radians = std::numbers::pi_v<long double> * angle / (4 * order);
  long double cosine = std::cos(radians);
  long double sine = angle == order ? cosine : std::sin(radians);
  if (steep) std::swap(cosine, sine);
  return {left_half ? -cosine : cosine, lower_half || sine == 0 ? sine : -sine};
}

RootsOfUnity::RootsOfUnity(int64_t order)
    : fine_bits_(static_cast<int>(std::bit_width(static_cast<uint64_t>(order))) / 2) {
  const int64_t fine_count = int64_t{1} << fine_bits_;
  for (int64_t i = 0; i < fine_count; ++i) fine_.push_back(UnitRoot(i, order));
  for (int64_t i = 0; i < order; i += fine_count) coarse_.push_back(UnitRoot(i, order));
}

std::complex<long double> RootsOfUnity::operator[](int64_t exponent) const {
  return Multiply(coarse_[exponent >> fine_bits_], fine_[exponent & (std::ssize(fine_) - 1)]);
}

template <typename T>
std::vector<std::complex<T>> HostTransform(std::vector<std::complex<T>> values) {
  const RootsOfUnity roots(std::ssize(values));
  std::vector<std::complex<T>> other(values.size());
  for (int64_t span = 1; span < std::ssize(values);) {
    const int64_t rest = std::ssize(values) / span;
    const int64_t radix = rest % 4 == 0 ? 4 : PrimeFactors(rest).back();
    HostStage(values, other, radix, span, roots);
    values.swap(other);
    span *= radix;
  }
  return values;
}

template std::vector<std::complex<double>> HostTransform(std::vector<std::complex<double>>);
template std::vector<std::complex<long double>> HostTransform(
    std::vector<std::complex<long double>>);

}  // namespace kiln::fft
