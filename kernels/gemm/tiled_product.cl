// A work-group makes a tile from panels in local memory, and a work-item SUM_ROWS x SUM_COLUMNS of
// its elements. While one pair of panels is multiplied, the next passes through registers.
#define THREADS_M (TILE_M / SUM_ROWS)
#define THREADS_N (TILE_N / SUM_COLUMNS)
#define THREADS (THREADS_M * THREADS_N)
#define A_LOADS (TILE_M * TILE_K / THREADS)
#define B_LOADS (TILE_N * TILE_K / THREADS)
// A work-item's rows and columns lie in runs, each of which is one read of local memory.
#define RUN_OF(count) ((count) < 16 / sizeof(value) ? (count) : (int)(16 / sizeof(value)))
#define ROW_RUN RUN_OF(SUM_ROWS)
#define COLUMN_RUN RUN_OF(SUM_COLUMNS)
#define ROW_STEP(i) ((i) / ROW_RUN * ROW_RUN * THREADS_M + (i) % ROW_RUN)
#define COLUMN_STEP(j) ((j) / COLUMN_RUN * COLUMN_RUN * THREADS_N + (j) % COLUMN_RUN)
#define SUM(i, j) sums[i][j]
local value a_panels[2][TILE_K][TILE_M + PADDING] __attribute__((aligned(16)));
local value b_panels[2][TILE_K][TILE_N + PADDING] __attribute__((aligned(16)));

const Tile tile = find_tile(tiling, get_group_id(0));
const uint item = tile.item;
const int thread = get_local_id(0), part = tile.part;
// Neighbours form strips eight wide, so that together they read few elements of either panel.
const int own_row = (uint)thread / 8 % THREADS_M * ROW_RUN;
const int own_column = ((uint)thread / (8 * THREADS_M) * 8 + (uint)thread % 8) * COLUMN_RUN;

// Neighbouring work-items load along whichever axis is closer in memory. Each pair holds a position
// in {rows of a or columns of b, terms}.
const bool a_by_terms = abs(a_column_stride) < abs(a_row_stride);
const bool b_by_terms = abs(b_row_stride) < abs(b_column_stride);
const int2 by_terms = (int2)(thread / TILE_K, thread % TILE_K);
const int2 a_first = a_by_terms ? by_terms : (int2)(thread % TILE_M, thread / TILE_M);
const int2 b_first = b_by_terms ? by_terms : (int2)(thread % TILE_N, thread / TILE_N);
const int2 a_step = a_by_terms ? (int2)(THREADS / TILE_K, 0) : (int2)(0, THREADS / TILE_M);
const int2 b_step = b_by_terms ? (int2)(THREADS / TILE_K, 0) : (int2)(0, THREADS / TILE_N);
long a_index = A_START(item) + A_INDEX(tile.row + a_first.x, tile.k_begin + a_first.y);
long b_index = B_START(item) + B_INDEX(tile.k_begin + b_first.y, tile.column + b_first.x);
const bool is_whole = tile.row + TILE_M <= m && tile.column + TILE_N <= n;

value sums[SUM_ROWS][SUM_COLUMNS], a_next[A_LOADS], b_next[B_LOADS];
UNROLLED(i, SUM_ROWS) UNROLLED(j, SUM_COLUMNS) sums[i][j] = 0;

// Each turn loads one step's panels and multiplies those of the step before.
const int steps = tile.is_stored ? tile.steps : 0;
const int last_terms = tile.k_end - tile.k_begin - (steps - 1L) * TILE_K;
for (int step = 0; step <= steps; ++step) {
#define LOAD_PANELS(is_inside)                                                                 \
  UNROLLED(e, A_LOADS) {                                                                       \
    const int2 at = a_first + e * a_step;                                                      \
    const int lines = m - tile.row;                                                            \
    a_next[e] = is_inside ? A_FACTOR(a_index + e * A_INDEX(a_step.x, a_step.y)) : (value)0;    \
  }                                                                                            \
  UNROLLED(e, B_LOADS) {                                                                       \
    const int2 at = b_first + e * b_step;                                                      \
    const int lines = n - tile.column;                                                         \
    b_next[e] = is_inside ? B_FACTOR(b_index + e * B_INDEX(b_step.y, b_step.x)) : (value)0;    \
  }
  if (is_whole && step + 1 < steps) {
    LOAD_PANELS(true)
  } else {
    const int terms = step + 1 < steps ? TILE_K : step < steps ? last_terms : 0;
    LOAD_PANELS(at.x < lines && at.y < terms)
  }
  a_index += A_INDEX(0, TILE_K);
  b_index += B_INDEX(TILE_K, 0);

  const int stage = step & 1;
  if (step > 0) UNROLLED(p, TILE_K) {
    value x[SUM_ROWS], y[SUM_COLUMNS];
    UNROLLED(i, SUM_ROWS) x[i] = a_panels[stage ^ 1][p][own_row + ROW_STEP(i)];
    UNROLLED(j, SUM_COLUMNS) y[j] = b_panels[stage ^ 1][p][own_column + COLUMN_STEP(j)];
    UNROLLED(i, SUM_ROWS) UNROLLED(j, SUM_COLUMNS) sums[i][j] = MAD(x[i], y[j], sums[i][j]);
  }
  UNROLLED(e, A_LOADS) a_panels[stage][a_first.y + e * a_step.y][a_first.x + e * a_step.x] = a_next[e];
  UNROLLED(e, B_LOADS) b_panels[stage][b_first.y + e * b_step.y][b_first.x + e * b_step.x] = b_next[e];
  barrier(CLK_LOCAL_MEM_FENCE);
}

const int first_row = tile.row + own_row, first_column = tile.column + own_column;
#include "store_sums.cl"
