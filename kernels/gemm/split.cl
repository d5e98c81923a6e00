// An f32 as the exact sum of three bf16, one in each of PLANES.

// The magnitudes met so far. `smallest` is twice the bits less one, so that zero wraps around.
typedef struct { uint smallest; float largest; } Span;
#define EMPTY_SPAN {UINT_MAX, 0}

// In this range no product of parts, and no sum of them, leaves the normal numbers. A NaN stays one.
INLINE bool can_split(Span span) { return span.smallest >= 2 * as_uint(0x1p-40f) - 1 && span.largest < 0x1p48f; }

INLINE void split_pair(uint words[3], float2 pair, Span* span) {
  span->smallest = min(span->smallest, min(2 * as_uint(pair.x) - 1, 2 * as_uint(pair.y) - 1));
  span->largest = fmax(fmax(span->largest, fabs(pair.x)), fabs(pair.y));
  UNROLLED(plane, 3) {
    words[plane] = narrow_pair_bf16(pair.x, pair.y);
    pair -= (float2)(as_float(words[plane] << 16), as_float(words[plane] & 0xffff0000));
  }
}

// The tensor cores truncate as they add. So they sum only one step, the smallest products first, and
// ordinary additions gather the steps. The kernel defines MULTIPLY(d, a_plane, b_plane, slice, keep).
#define MULTIPLY_PLANES(d)                              \
  MULTIPLY(d, 2, 0, 0, 0);                              \
  UNROLLED(slice, CHUNKS / 2) {                         \
    if (slice > 0) MULTIPLY(d, 2, 0, slice, 1);         \
    MULTIPLY(d, 0, 2, slice, 1);                        \
    MULTIPLY(d, 1, 1, slice, 1);                        \
  }                                                     \
  UNROLLED(slice, CHUNKS / 2) {                         \
    MULTIPLY(d, 1, 0, slice, 1);                        \
    MULTIPLY(d, 0, 1, slice, 1);                        \
  }                                                     \
  UNROLLED(slice, CHUNKS / 2) MULTIPLY(d, 0, 0, slice, 1)
