// A warp's product of a 16 x MMA_K fragment and an MMA_K x 8 one, on the tensor cores.
#if defined(MMA_OF_PAIRS)
// Pairs of 16-bit terms.
typedef uint term;
typedef float sum;
#define A_TERMS 4
#else
typedef value term;
#ifdef MMA_TF32
typedef float sum;
#else
// Products of f32 are exact in f64.
typedef double sum;
#endif
#define A_TERMS (MMA_K / 2)
#endif
#define B_TERMS (A_TERMS / 2)

// The real parts, and then any imaginary ones.
typedef struct { sum parts[IS_COMPLEX + 1][4]; } Sums;

#if defined(MMA_OF_PAIRS)
#define OPERAND(x) (x)
typedef uint operand;
#define MMA MMA_OF_PAIRS
#elif defined(MMA_TF32)
#define OPERAND(x) round_to_tf32(x)
typedef uint operand;
#define NEGATED(x) ((x) ^ 0x80000000u)
#define MMA mma_tf32
#else
#define OPERAND(x) (double)(x)
typedef double operand;
#define NEGATED(x) as_double(as_long(x) ^ LONG_MIN)
#define MMA(d, a, b) (MMA_K == 4 ? mma_f64_k4(d, a, b) : mma_f64_k8(d, a, b))
#endif

#define FRAGMENTS_M (WARP_M / 16)
#define FRAGMENTS_N (WARP_N / 8)

// Flips a sign without using the floating-point units, which the tensor cores need.
INLINE real with_sign(real x, real sign) {
#if IS_DOUBLE
  return as_double(as_long(x) ^ (as_long(sign) & LONG_MIN));
#else
  return as_float(as_int(x) ^ (as_int(sign) & INT_MIN));
#endif
}

INLINE void clear_sums(Sums sums[FRAGMENTS_M][FRAGMENTS_N]) {
  UNROLLED(i, FRAGMENTS_M) UNROLLED(j, FRAGMENTS_N) UNROLLED(e, 4 * (IS_COMPLEX + 1)) {
    sums[i][j].parts[e / 4][e % 4] = 0;
  }
}

INLINE void multiply_fragments(Sums sums[FRAGMENTS_M][FRAGMENTS_N], term a[FRAGMENTS_M][A_TERMS],
                               term b[FRAGMENTS_N][B_TERMS], real a_sign, real b_sign) {
  operand x[IS_COMPLEX + 1][A_TERMS], y[FRAGMENTS_N][2 * IS_COMPLEX + 1][B_TERMS];
#if IS_COMPLEX
  UNROLLED(j, FRAGMENTS_N) UNROLLED(e, B_TERMS) {
    y[j][0][e] = OPERAND(b[j][e].x);
    y[j][1][e] = OPERAND(with_sign(b[j][e].y, b_sign));
    y[j][2][e] = NEGATED(y[j][1][e]);
  }
  UNROLLED(i, FRAGMENTS_M) {
    UNROLLED(e, A_TERMS) {
      x[0][e] = OPERAND(a[i][e].x);
      x[1][e] = OPERAND(with_sign(a[i][e].y, a_sign));
    }
    UNROLLED(j, FRAGMENTS_N) UNROLLED(part, 2) MMA(sums[i][j].parts[part], x[0], y[j][part]);
    UNROLLED(j, FRAGMENTS_N) UNROLLED(part, 2) MMA(sums[i][j].parts[part], x[1], y[j][2 - 2 * part]);
  }
#else
  UNROLLED(j, FRAGMENTS_N) UNROLLED(e, B_TERMS) y[j][0][e] = OPERAND(b[j][e]);
  UNROLLED(i, FRAGMENTS_M) {
    UNROLLED(e, A_TERMS) x[0][e] = OPERAND(a[i][e]);
    UNROLLED(j, FRAGMENTS_N) MMA(sums[i][j].parts[0], x[0], y[j][0]);
  }
#endif
}

// For store_fragments.cl.
#define FRAGMENT_RUN 2
#define SUM_PART(i, j, part) (real)sums[(i) / 2][(j) / 2].parts[part][(i) % 2 * 2 + (j) % 2]
#if IS_COMPLEX
#define FRAGMENT(i, j) (value)(SUM_PART(i, j, 0), SUM_PART(i, j, 1))
#else
#define FRAGMENT(i, j) SUM_PART(i, j, 0)
#endif
