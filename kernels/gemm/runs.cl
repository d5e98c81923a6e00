// Brings a factor to local memory through registers, whatever its alignment. Neighbouring work-items
// go along its nearer axis, and each takes a run of elements along the other. Eight real numbers of a
// run make the 16 bytes that wgmma reads together, so a panel's order is the opposite of the factor's.
#define RUN_FORM const bool is_b, const int lines, const bool by_terms
#define NEAR (by_terms ? TILE_K : lines)
#define FAR (by_terms ? lines : TILE_K)
#define RUN_OF(lines) ((lines) * TILE_K / THREADS > 8 / REALS ? (lines) * TILE_K / THREADS : 8 / REALS)
#define RUN RUN_OF(lines)
#define HAS_RUN (NEAR * FAR / RUN >= THREADS || get_local_id(0) < NEAR * FAR / RUN)

#if PLANES == 1
typedef uint loaded;
#define LOAD_OR_ZERO load_narrow
#else
typedef element loaded;
#define LOAD_OR_ZERO(from, is_valid) ((is_valid) ? *(from) : (element)0)
#endif

typedef struct {
  global const element* next;
  long run_stride, panel_stride;
  int lines_left;
} Source;

// This work-item's first element, as {near, far}.
INLINE int2 start_of_run(RUN_FORM) {
  const uint thread = get_local_id(0);
  return (int2)(thread % NEAR, thread / NEAR * RUN);
}

INLINE Source open_source(global const element* first, long line_stride, long term_stride, int lines_left,
                          RUN_FORM) {
  const int2 start = start_of_run(is_b, lines, by_terms);
  const long near_stride = by_terms ? term_stride : line_stride, far_stride = by_terms ? line_stride : term_stride;
  const Source source = {first + start.x * near_stride + start.y * far_stride, far_stride, TILE_K * term_stride,
                         lines_left};
  return source;
}

// With zeros past the factor's edges.
INLINE void load_run(loaded* run, Source* source, int terms_left, RUN_FORM) {
  if (!HAS_RUN) return;
  const int2 start = start_of_run(is_b, lines, by_terms);
  const int2 left = by_terms ? (int2)(terms_left, source->lines_left) : (int2)(source->lines_left, terms_left);
  int count = start.x < left.x ? left.y - start.y : 0;
  global const element* from = source->next;
  // Hidden from the compiler, which would keep each element's address and test in registers of their own.
  __asm__ volatile("" : "+r"(count), "+l"(from));
  UNROLLED(e, RUN) {
    run[e] = LOAD_OR_ZERO(from, e < count);
    from += source->run_stride;
    __asm__ volatile("" : "+l"(from));
  }
  source->next += source->panel_stride;
}

// A complex a has its parts as separate terms, and b has one line for the real part of the product
// and one for the imaginary part.
INLINE void store_run(local uint4* panel, const loaded* run, real sign, Span* span, RUN_FORM) {
  if (!HAS_RUN) return;
  const int2 start = start_of_run(is_b, lines, by_terms);
  const int real_lines = is_b ? REALS * lines : lines, pitch = by_terms ? 8 * CHUNKS : real_lines;
  const bool parts_apart = IS_COMPLEX && (is_b || by_terms), unzips = parts_apart && !is_b;
  local uint4* to = panel + (unzips ? start.y : start.y * REALS) / 8 * pitch + start.x * (parts_apart ? 2 : 1);
  uint4 before[PLANES];
  UNROLLED(unit, RUN * REALS / 8) {
    uint words[4][PLANES];
    UNROLLED(e, 4) {
      const int pair = 4 * unit + e;
#if PLANES == 1
      words[e][0] = run[2 * pair + 1] * 0x10000 + run[2 * pair];
#elif IS_COMPLEX
      split_pair(words[e], (float2)(run[pair].x, run[pair].y * sign), span);
#else
      split_pair(words[e], (float2)(run[2 * pair], run[2 * pair + 1]), span);
#endif
    }
    UNROLLED(plane, PLANES) {
      const uint4 bits = (uint4)(words[0][plane], words[1][plane], words[2][plane], words[3][plane]);
      local uint4* place = to + plane * real_lines * CHUNKS + (unzips ? unit / 2 : unit) * pitch;
      if (!parts_apart) {
        *place = bits;
      } else if (is_b) {
        place[0] = bits ^ (by_terms ? 0 : 0x80000000u);
        place[1] = (bits << 16 | bits >> 16) ^ (by_terms ? 0x8000u : 0);
      } else if (unit % 2 == 1) {
        const uint4 even = (uint4)(before[plane].even, bits.even), odd = (uint4)(before[plane].odd, bits.odd);
        place[0] = (even & 0xffffu) | odd << 16;
        place[1] = even >> 16 | (odd & 0xffff0000u);
      }
      before[plane] = bits;
    }
  }
}
