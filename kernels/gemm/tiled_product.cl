// A work-group makes a tile from panels in local memory, and a work-item SUM_ROWS x SUM_COLUMNS of
// its elements. The next panels wait in registers meanwhile.
#define THREADS_N (TILE_N / SUM_COLUMNS)
#define THREADS (TILE_M / SUM_ROWS * THREADS_N)
#define A_LOADS (TILE_M * TILE_K / THREADS)
#define B_LOADS (TILE_N * TILE_K / THREADS)
#define ROW_STEP(i) (i)
#define COLUMN_STEP(j) ((j) / 2 * 2 * THREADS_N + (j) % 2)
#define SUM(i, j) sums[i][j]
local value a_panel[TILE_K][TILE_M + 4] __attribute__((aligned(16)));
local value b_panel[TILE_K][TILE_N + 4] __attribute__((aligned(16)));

const Tile tile = find_tile(tiling, get_group_id(0));
const uint item = tile.item;
const int thread = get_local_id(0), part = tile.part;
const int own_row = thread / THREADS_N * SUM_ROWS, own_column = thread % THREADS_N * 2;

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

value sums[SUM_ROWS][SUM_COLUMNS], a_next[A_LOADS], b_next[B_LOADS];
#pragma unroll
for (int e = 0; e < SUM_ROWS * SUM_COLUMNS; ++e) sums[e / SUM_COLUMNS][e % SUM_COLUMNS] = 0;

// Each turn loads one step's panels and multiplies those of the step before.
const int steps = tile.is_stored ? tile.steps : 0;
for (int step = 0; step <= steps; ++step) {
  const int terms =
      step < steps ? min((long)TILE_K, tile.k_end - tile.k_begin - (long)step * TILE_K) : 0;
#pragma unroll
  for (int e = 0; e < A_LOADS; ++e) {
    const int2 at = a_first + e * a_step;
    a_next[e] = tile.row + at.x < m && at.y < terms
                    ? A_FACTOR(a_index + e * A_INDEX(a_step.x, a_step.y)) : (value)0;
  }
#pragma unroll
  for (int e = 0; e < B_LOADS; ++e) {
    const int2 at = b_first + e * b_step;
    b_next[e] = tile.column + at.x < n && at.y < terms
                    ? B_FACTOR(b_index + e * B_INDEX(b_step.y, b_step.x)) : (value)0;
  }
  a_index += A_INDEX(0, TILE_K);
  b_index += B_INDEX(TILE_K, 0);

  if (step > 0) {
#pragma unroll
    for (int p = 0; p < TILE_K; ++p) {
#pragma unroll
      for (int e = 0; e < SUM_ROWS * SUM_COLUMNS; ++e) {
        const int i = e / SUM_COLUMNS, j = e % SUM_COLUMNS;
        sums[i][j] = MAD(a_panel[p][own_row + i], b_panel[p][own_column + COLUMN_STEP(j)], sums[i][j]);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int e = 0; e < A_LOADS; ++e) a_panel[a_first.y + e * a_step.y][a_first.x + e * a_step.x] = a_next[e];
#pragma unroll
  for (int e = 0; e < B_LOADS; ++e) b_panel[b_first.y + e * b_step.y][b_first.x + e * b_step.x] = b_next[e];
  barrier(CLK_LOCAL_MEM_FENCE);
}

const int first_row = tile.row + own_row, first_column = tile.column + own_column;
#include "store_sums.cl"
