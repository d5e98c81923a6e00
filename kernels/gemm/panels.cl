// A panel is TILE_K terms of `width` rows of a, or columns of b, in local memory. It keeps the
// order that the factor has in global memory: lines of terms (`by_terms`), or one line for each
// term. The padding puts a fragment's elements in different banks.
#define LINES(width, by_terms) ((by_terms) ? (width) : TILE_K)
#define LENGTH(width, by_terms) ((by_terms) ? TILE_K : (width))
#define PITCH(width, by_terms) \
  (LENGTH(width, by_terms) + (ELEMENT_BYTES == 2 ? 8 : (by_terms) ? 4 : 32 / ELEMENT_BYTES))
#define PANEL_SIZE(width, by_terms) (LINES(width, by_terms) * PITCH(width, by_terms))
#define COPIES(width, vector) (((width) * TILE_K / (vector) + THREADS - 1) / THREADS)

// Single 16-bit elements are too small for an asynchronous copy, and pass through registers.
#define IS_HELD(vector) ((vector) * ELEMENT_BYTES == 2)

// The work-items copy this many whole lines at a time.
#define LINES_AT_ONCE(width, by_terms, vector) (THREADS * (vector) / LENGTH(width, by_terms))

typedef struct {
  global const element* next;
  // From one copy of this work-item to its next, and from one panel to the next.
  long copy_stride, panel_stride;
  // What is left of the factor's rows or columns.
  int width_left;
} Source;

// This work-item's first copy, as {line, position in the line}.
INLINE int2 first_copy(const int width, const bool by_terms, const int vector) {
  const uint per_line = LENGTH(width, by_terms) / vector, thread = get_local_id(0);
  return (int2)(thread / per_line, thread % per_line * vector);
}

INLINE Source open_source(global const element* first, long width_stride, long term_stride, int width_left,
                          const int width, const bool by_terms, const int vector, const bool is_dense) {
  const long line_stride = by_terms ? width_stride : term_stride;
  const long element_stride = is_dense ? 1 : by_terms ? term_stride : width_stride;
  const int2 place = first_copy(width, by_terms, vector);
  const Source source = {first + place.x * line_stride + place.y * element_stride,
                         LINES_AT_ONCE(width, by_terms, vector) * line_stride,
                         TILE_K * (by_terms ? element_stride : line_stride), width_left};
  return source;
}

// Starts to fill a panel, with zeros past the factor's edges. Elements in `held` wait for finish_panel.
INLINE void start_panel(local element* panel, uint* held, Source* source, int terms_left,
                        const int width, const bool by_terms, const int vector) {
  const int length = by_terms ? terms_left : source->width_left, lines = by_terms ? source->width_left : terms_left;
  const int2 first = first_copy(width, by_terms, vector);
  if (width * TILE_K / vector < THREADS && first.x >= LINES(width, by_terms)) return;
  const int valid = min(length - first.y, vector);
  int lines_left = valid > 0 ? lines - first.x : 0;
  local element* to = panel + first.x * PITCH(width, by_terms) + first.y;
  global const element* from = source->next;
  // Hidden from the compiler, which would keep each copy's address and test in registers of their own.
  __asm__ volatile("" : "+r"(lines_left), "+l"(from));
  UNROLLED(e, COPIES(width, vector)) {
    const int line = e * LINES_AT_ONCE(width, by_terms, vector);
    if (IS_HELD(vector)) {
      held[e] = load_narrow((global const ushort*)from, line < lines_left);
    } else if (vector == 1) {
      copy_async_or_zero(to + line * PITCH(width, by_terms), from, ELEMENT_BYTES, line < lines_left);
    } else {
      copy_async(to + line * PITCH(width, by_terms), from, vector * ELEMENT_BYTES,
                 line < lines_left ? valid * ELEMENT_BYTES : 0);
    }
    from += source->copy_stride;
    __asm__ volatile("" : "+l"(from));
  }
  source->next += source->panel_stride;
}

INLINE void finish_panel(local element* panel, const uint* held, const int width,
                         const bool by_terms, const int vector) {
  if (!IS_HELD(vector)) return;
  const int2 first = first_copy(width, by_terms, vector);
  UNROLLED(e, COPIES(width, vector)) {
    panel[(first.x + e * LINES_AT_ONCE(width, by_terms, vector)) * PITCH(width, by_terms) + first.y] = held[e];
  }
}

// The fragments of a warp, which starts at `row` and `column` of the tile, from term `k0` on.
#define A_AT(row, p) a_panel[A_BY_TERMS ? (row) * PITCH(TILE_M, 1) + (p) : (p) * PITCH(TILE_M, 0) + (row)]
#define B_AT(column, p) \
  b_panel[B_BY_TERMS ? (column) * PITCH(TILE_N, 1) + (p) : (p) * PITCH(TILE_N, 0) + (column)]
INLINE void load_fragments(term a[FRAGMENTS_M][A_TERMS], term b[FRAGMENTS_N][B_TERMS],
                           local const element* a_panel, local const element* b_panel, int row,
                           int column, int k0) {
  const int lane = get_local_id(0) % 32;
#ifdef MMA_OF_PAIRS
  const int line = lane % 8, odd = lane & 8, late = lane / 16 * 8;
  UNROLLED(i, FRAGMENTS_M) {
    load_matrices(a[i], &A_AT(row + 16 * i + odd + line * A_BY_TERMS, k0 + late + line * !A_BY_TERMS), !A_BY_TERMS);
  }
  UNROLLED(j, FRAGMENTS_N / 2) {
    uint both[4];
    load_matrices(both, &B_AT(column + 16 * j + late + line * B_BY_TERMS, k0 + odd + line * !B_BY_TERMS), !B_BY_TERMS);
    UNROLLED(e, 4) b[2 * j + e / 2][e % 2] = both[e];
  }
#else
  const int g = lane / 4, t = lane % 4;
  UNROLLED(i, FRAGMENTS_M) UNROLLED(e, A_TERMS) a[i][e] = A_AT(row + 16 * i + e % 2 * 8 + g, k0 + e / 2 * 4 + t);
  UNROLLED(j, FRAGMENTS_N) UNROLLED(e, B_TERMS) b[j][e] = B_AT(column + 8 * j + g, k0 + 4 * e + t);
#endif
}
