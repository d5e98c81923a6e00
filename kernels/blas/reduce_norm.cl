
// Blue's three sums of squares: x of small values scaled up, y of ordinary ones, and z of large ones
// scaled down.
typedef R4 State;
#define EMPTY ((State)0)
State join(State a, State b) { return a + b; }
State square_of(R part) {
  const bool small = fabs(part) < SMALL, large = fabs(part) > LARGE;
  const R scaled = part * (small ? UP : large ? DOWN : 1);
  const R square = scaled * scaled;
  return (State)(small ? square : 0, small || large ? 0 : square, large ? square : 0, 0);
}
State term_of(T value, long index) {
#if COMPLEX
  return square_of(value.x) + square_of(value.y);
#else
  return square_of(value);
#endif
}
T result_of(State sums) {
  if (isnan(sums.y)) return from_real(sums.y);
  if (sums.z > 0) return from_real(sqrt(sums.z + sums.y * DOWN * DOWN) / DOWN);
  return from_real(sums.x > 0 ? hypot(sqrt(sums.y), sqrt(sums.x) / UP) : sqrt(sums.y));
}
