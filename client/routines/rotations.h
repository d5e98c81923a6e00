// ROTG and ROTMG, which work on a few numbers and so run on the host.
#pragma once

#include <cmath>
#include <complex>
#include <concepts>

namespace kiln::routines {

// a becomes r, and b the number from which c and s can be recovered.
template <std::floating_point R>
void Rotg(R& a, R& b, R& c, R& s) {
  if (b == 0) {
    c = 1;
    s = b = 0;
    return;
  }
  const bool a_larger = std::abs(a) > std::abs(b);
  const long double r = std::copysign(std::hypot(0.0L + a, 0.0L + b), a_larger ? a : b);
  c = static_cast<R>(a / r);
  s = static_cast<R>(b / r);
  a = static_cast<R>(r);
  b = a_larger ? s : c == 0 ? 1 : 1 / c;
}

// C has the members x and y. a becomes r, which keeps a's phase.
template <typename C, std::floating_point R>
void Rotg(C& a, const C& b, R& c, C& s) {
  using Wide = std::complex<long double>;
  const auto narrow = [](Wide z) { return C{static_cast<R>(z.real()), static_cast<R>(z.imag())}; };
  const Wide f(a.x, a.y);
  const Wide g(b.x, b.y);
  if (g == Wide()) {
    c = 1;
    s = {};
    return;
  }
  const long double size = std::hypot(std::abs(f), std::abs(g));
  const Wide phase = f == Wide() ? Wide(1) : f / std::abs(f);
  c = static_cast<R>(std::abs(f) / size);
  s = narrow(phase * std::conj(g) / size);
  a = narrow(phase * size);
}

// `param` gets the flag, and those of h11, h21, h12 and h22 that the flag does not imply.
template <std::floating_point R>
void Rotmg(R& d1, R& d2, R& x1, R y1, R* param) {
  const R p1 = d1 * x1;
  const R p2 = d2 * y1;
  if (d1 >= 0 && p2 == 0) {
    param[0] = -2;
    return;
  }
  R flag = -1;
  R h11 = 0, h21 = 0, h12 = 0, h22 = 0;
  const bool first_larger = std::abs(p1 * x1) > std::abs(p2 * y1);
  const R growth = first_larger ? 1 + (p2 / p1) * (y1 / x1) : 1 + (p1 / p2) * (x1 / y1);
  if (d1 < 0 || (first_larger ? growth <= 0 : p2 * y1 < 0)) {
    d1 = d2 = x1 = 0;
  } else if (first_larger) {
    flag = 0;
    h11 = h22 = 1;
    h21 = -y1 / x1;
    h12 = p2 / p1;
    d1 /= growth;
    d2 /= growth;
    x1 *= growth;
  } else {
    flag = h12 = 1;
    h21 = -1;
    h11 = p1 / p2;
    h22 = x1 / y1;
    std::swap(d1, d2);
    d1 /= growth;
    d2 /= growth;
    x1 = y1 * growth;
  }

  // Brings a weight back between 2^-24 and 2^24, and gives the factor for its row of h.
  const auto rescale = [&flag](R& d) {
    constexpr R kStep = 4096;
    R factor = 1;
    while (d != 0 && std::isfinite(d) &&
           (std::abs(d) <= 1 / (kStep * kStep) || std::abs(d) >= kStep * kStep)) {
      const R step = std::abs(d) < 1 ? 1 / kStep : kStep;
      d /= step * step;
      factor *= step;
      flag = -1;
    }
    return factor;
  };
  const R first = rescale(d1);
  const R second = rescale(d2);
  x1 *= first;
  param[0] = flag;
  if (flag != 0) {
    param[1] = h11 * first;
    param[4] = h22 * second;
  }
  if (flag != 1) {
    param[2] = h21 * second;
    param[3] = h12 * first;
  }
}

}  // namespace kiln::routines
