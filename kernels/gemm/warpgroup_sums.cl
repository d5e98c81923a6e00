// For store_fragments.cl: the array `sums` as wgmma leaves it. Neighbouring real columns are the
// parts of a complex one.
#define REALS (IS_COMPLEX + 1)
#define FRAGMENT_RUN (2 / REALS)
#if IS_COMPLEX
#define FRAGMENT(i, j) (value)(sums[4 * (j) + 2 * (i)], sums[4 * (j) + 2 * (i) + 1])
#else
#define FRAGMENT(i, j) sums[(j) / 2 * 4 + 2 * (i) + (j) % 2]
#endif
