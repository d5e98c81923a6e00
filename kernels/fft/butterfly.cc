#include "kernels/fft/butterfly.h"

#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/fft/numbers.h"

namespace kiln::fft {
namespace {

// A variable times a constant. The multiplication is put off until an addition can absorb it, so
// nearly every instruction is one fused multiply-add.
struct ScaledName {
  std::string name;
  long double factor = 1;
  ScaledName operator*(long double other) const { return {name, factor * other}; }
};

struct Complex {
  ScaledName re;
  ScaledName im;
  Complex operator*(long double factor) const { return {re * factor, im * factor}; }
  Complex TimesI() const { return {im * -1, re}; }
};
using Vector = std::vector<Complex>;

bool IsUnit(long double factor) { return std::abs(std::abs(factor) - 1) < 1e-18L; }

class ButterflyWriter {
 public:
  ButterflyWriter(const Code& code, bool inverse) : code_(code), sign_(inverse ? -1 : 1) {}

  std::string Write(std::string_view name, int radix) {
    source_.Open("inline __attribute__((always_inline)) void {}(real2* v)", name);
    Vector values;
    for (int i = 0; i < radix; ++i) {
      source_.Line("const real2 x{0} = v[{0}];", i);
      values.push_back({{fmt::format("x{}.x", i)}, {fmt::format("x{}.y", i)}});
    }
    values = Transform(values);
    for (int i = 0; i < radix; ++i) {
      source_.Line("v[{}] = (real2)({}, {});", i, Text(values[i].re), Text(values[i].im));
    }
    source_.Close();
    return "static " + source_.text();
  }

 private:
  std::string Text(const ScaledName& x) const {
    if (IsUnit(x.factor)) return (x.factor < 0 ? "-" : "") + x.name;
    return fmt::format("{} * {}", code_.Real(static_cast<double>(x.factor)), x.name);
  }

  ScaledName Add(ScaledName a, ScaledName b) {
    if (a.factor == 0) return b;
    if (b.factor == 0) return a;
    if (!IsUnit(a.factor) && (IsUnit(b.factor) || std::abs(b.factor) > std::abs(a.factor))) {
      std::swap(a, b);
    }
    const long double ratio = b.factor / a.factor;
    std::string name = fmt::format("t{}", count_++);
    source_.Line("const real {} = {} {} {};", name, a.name, ratio < 0 ? '-' : '+',
                 Text({b.name, std::abs(ratio)}));
    return {std::move(name), a.factor};
  }

  Complex Add(const Complex& a, const Complex& b) { return {Add(a.re, b.re), Add(a.im, b.im)}; }

  Complex Rotate(const Complex& x, int exponent, int order) {
    const std::complex<long double> root = UnitRoot(sign_ * exponent, order);
    return Add(x * root.real(), x.TimesI() * root.imag());
  }

  Vector Transform(const Vector& x) {
    const int n = static_cast<int>(x.size());
    if (n == 1) return x;
    if (n == 2) return {Add(x[0], x[1]), Add(x[0], x[1] * -1)};
    const std::vector<int64_t> primes = PrimeFactors(n);
    if (primes.size() == 1) return OddPrime(x);
    int outer = static_cast<int>(primes[0]);
    if (primes.back() != primes[0]) {
      while (n / outer % primes[0] == 0) outer *= static_cast<int>(primes[0]);
    }
    return Composite(x, outer, n / outer);
  }

  // Decimation in time. Coprime factors need no twiddles, only other index maps.
  Vector Composite(const Vector& x, int outer, int inner) {
    const int n = outer * inner;
    const bool coprime = std::gcd(outer, inner) == 1;
    std::vector<Vector> parts;
    for (int a = 0; a < outer; ++a) {
      Vector part;
      for (int b = 0; b < inner; ++b)
        part.push_back(x[(b * outer + a * (coprime ? inner : 1)) % n]);
      parts.push_back(Transform(part));
    }
    Vector y(n);
    for (int low = 0; low < inner; ++low) {
      Vector column;
      for (int a = 0; a < outer; ++a) {
        column.push_back(Rotate(parts[a][low], coprime ? 0 : a * low, n));
      }
      column = Transform(column);
      for (int k = low; k < n; k += inner) y[k] = column[coprime ? k % outer : k / inner];
    }
    return y;
  }

  // Outputs k and n - k share a sum of cosines and a sum of sines.
  Vector OddPrime(const Vector& x) {
    const int n = static_cast<int>(x.size());
    Vector sums(n / 2 + 1);
    Vector differences(n / 2 + 1);
    Vector y(n, x[0]);
    for (int j = 1; j <= n / 2; ++j) {
      sums[j] = Add(x[j], x[n - j]);
      differences[j] = Add(x[j], x[n - j] * -1);
      y[0] = Add(y[0], sums[j]);
    }
    for (int k = 1; k <= n / 2; ++k) {
      Complex even = x[0];
      Complex odd = x[0] * 0;
      for (int j = 1; j <= n / 2; ++j) {
        const std::complex<long double> root = UnitRoot(sign_ * j * k, n);
        even = Add(even, sums[j] * root.real());
        odd = Add(odd, differences[j].TimesI() * root.imag());
      }
      y[k] = Add(even, odd);
      y[n - k] = Add(even, odd * -1);
    }
    return y;
  }

  const Code& code_;
  int sign_;
  int count_ = 0;
  emit::Source source_;
};

}  // namespace

std::string IncludeButterfly(Code& code, int radix, bool inverse) {
  std::string name = fmt::format("{}{}", inverse ? "inverse_dft" : "dft", radix);
  code.kernel().Include(ButterflyWriter(code, inverse).Write(name, radix));
  return name;
}

double ButterflyCost(int radix) {
  double cost = 0;
  for (int prime = 2, rest = radix; rest > 1; ++prime) {
    const double each = (prime - 1.0) * (prime + 3.0) / prime - (prime == 2 ? 0.5 : 0);
    for (int power = 0; rest % prime == 0; rest /= prime, ++power) {
      cost += each + (power == 0 ? 0 : prime == 2 ? 0.35 : 1.0);
    }
  }
  return cost;
}

}  // namespace kiln::fft
