// The inverse of a diagonal element, in two factors.
#if IS_COMPLEX
#define IS_ONE(z) ((z).x == 1 && (z).y == 0)
#define CONJUGATE_IF(sign, x) ((x) * (value)(1, sign))
#define SIZE_OF(x) fmax(fabs((x).x), fabs((x).y))

// Dividing by the larger part first keeps the squares in range.
INLINE value inverse(value x) {
  const bool is_flat = fabs(x.x) >= fabs(x.y);
  const real ratio = is_flat ? x.y / x.x : x.x / x.y;
  const real factor = 1 / (is_flat ? x.x + x.y * ratio : x.y + x.x * ratio);
  return is_flat ? (value)(factor, -ratio * factor) : (value)(ratio * factor, -factor);
}
#else
#define IS_ONE(z) ((z) == 1)
#define CONJUGATE_IF(sign, x) (x)
#define SIZE_OF(x) fabs(x)

INLINE value inverse(value x) { return 1 / x; }
#endif

// A power of two that brings x to where its inverse is a normal number.
INLINE real scale_for_inverse(value x) {
  return SIZE_OF(x) < 4 * SMALLEST_NORMAL ? 0x1p60f : SIZE_OF(x) > 0.25f / SMALLEST_NORMAL ? 0x1p-4f : 1;
}
