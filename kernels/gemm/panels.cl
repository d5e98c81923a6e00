// A panel is TILE_K terms of `width` rows of a, or columns of b, in local memory. It keeps the
// order that the factor has in global memory: lines of terms (`by_terms`), or one line for each
// term. The padding puts a fragment's elements in different banks.
#define LINES(width, by_terms) ((by_terms) ? (width) : TILE_K)
#define LENGTH(width, by_terms) ((by_terms) ? TILE_K : (width))
#define PITCH(width, by_terms) \
  (LENGTH(width, by_terms) + (ELEMENT_BYTES == 2 ? 8 : (by_terms) ? 4 : 32 / ELEMENT_BYTES))
#define PANEL_SIZE(width, by_terms) (LINES(width, by_terms) * PITCH(width, by_terms))
#define COPIES(width, vector) (((width) * TILE_K / (vector) + THREADS - 1) / THREADS)

typedef struct {
  global const element* next;
  long line_stride, element_stride;
  // What is left of the factor's rows or columns.
  int width_left;
} Source;

// Copy e of this work-item, as {line, position in the line}.
INLINE int2 place_of_copy(int e, const int width, const bool by_terms, const int vector) {
  const uint per_line = LENGTH(width, by_terms) / vector, thread = get_local_id(0);
  return (int2)(thread / per_line + e * THREADS / per_line,
                (thread % per_line + e * THREADS % per_line) * vector);
}

INLINE Source open_source(global const element* first, long width_stride, long term_stride, int width_left,
                          const int width, const bool by_terms, const int vector, const bool is_dense) {
  Source source = {first, by_terms ? width_stride : term_stride,
                   is_dense ? 1 : by_terms ? term_stride : width_stride, width_left};
  const int2 place = place_of_copy(0, width, by_terms, vector);
  source.next += place.x * source.line_stride + place.y * source.element_stride;
  return source;
}

// Starts to fill a panel, with zeros past the factor's edges. Single 16-bit elements are too small
// for an asynchronous copy, and wait in `held` for finish_panel.
INLINE void start_panel(local element* panel, element* held, Source* source, int terms_left,
                        const int width, const bool by_terms, const int vector) {
  const int lines_left = by_terms ? source->width_left : terms_left;
  const int length_left = by_terms ? terms_left : source->width_left;
  const int2 first = place_of_copy(0, width, by_terms, vector);
  const int per_line = LENGTH(width, by_terms) / vector;
  UNROLLED(e, COPIES(width, vector)) {
    const int2 step = (int2)(e * THREADS / per_line, e * THREADS % per_line * vector);
    const int2 place = first + step;
    if (width * TILE_K / vector < THREADS && place.x >= LINES(width, by_terms)) break;
    global const element* from = source->next + step.x * source->line_stride + step.y * source->element_stride;
    const int valid = step.x < lines_left - first.x ? clamp(length_left - place.y, 0, vector) : 0;
    if (vector * ELEMENT_BYTES == 2) {
      held[e] = valid ? *from : (element)0;
    } else {
      copy_async(panel + place.x * PITCH(width, by_terms) + place.y, from, vector * ELEMENT_BYTES,
                 valid * ELEMENT_BYTES);
    }
  }
  source->next += TILE_K * (by_terms ? source->element_stride : source->line_stride);
}

INLINE void finish_panel(local element* panel, const element* held, const int width,
                         const bool by_terms, const int vector) {
  if (vector * ELEMENT_BYTES > 2) return;
  UNROLLED(e, COPIES(width, vector)) {
    const int2 place = place_of_copy(e, width, by_terms, vector);
    panel[place.x * PITCH(width, by_terms) + place.y] = held[e];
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
