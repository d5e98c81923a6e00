
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

// Arithmetic on T, which is real or complex. R is its real type.
#if COMPLEX
R real_part(T a) { return a.x; }
R imaginary_part(T a) { return a.y; }
T from_real(R a) { return (T)(a, (R)0); }
T conjugate_if(bool wanted, T a) { return (T)(a.x, wanted ? -a.y : a.y); }
// Smith's division, which does not square the divisor.
T divide(T a, T b) {
  if (fabs(b.x) < fabs(b.y)) {
    a = (T)(a.y, -a.x);
    b = (T)(b.y, -b.x);
  }
  const R ratio = b.y / b.x;
  return (T)(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
}
#else
R real_part(T a) { return a; }
R imaginary_part(T a) { return 0; }
T from_real(R a) { return a; }
T conjugate_if(bool wanted, T a) { return a; }
T divide(T a, T b) { return a / b; }
#endif
bool equals(T a, R b) { return real_part(a) == b && imaginary_part(a) == 0; }
R size_of(T a) { return fabs(real_part(a)) + fabs(imaginary_part(a)); }
T conjugate(T a) { return conjugate_if(true, a); }
T made_real_if(bool wanted, T a) { return wanted ? from_real(real_part(a)) : a; }
// A real factor keeps an infinite part of x from making the other part NaN.
T scale(T factor, T x) {
  return imaginary_part(factor) == 0 ? real_part(factor) * x : times(factor, x);
}
// A zero factor hides even a NaN.
T weigh(T factor, T x) { return equals(factor, 0) ? (T)0 : scale(factor, x); }
