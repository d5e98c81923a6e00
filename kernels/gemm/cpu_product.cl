// One work-item makes a tile. It copies the factors' panels to private memory, as reals, and keeps
// STRIP rows of one vector's width in registers. A complex term counts as two real ones.
#define REALS (IS_COMPLEX + 1)
#define VECTORS (TILE_N * REALS / VECTOR_WIDTH)
const Tile tile = find_tile(tiling, get_group_id(0));
if (!tile.is_stored) return;
const uint item = tile.item;
const int part = tile.part, first_row = tile.row, first_column = tile.column;
const int rows = min(TILE_M, m - first_row), columns = min(TILE_N, n - first_column);
const int padded_rows = (rows + STRIP - 1) / STRIP * STRIP;
const int vectors = (columns * REALS + VECTOR_WIDTH - 1) / VECTOR_WIDTH;

union { value values[TILE_K]; real reals[TILE_K * REALS]; } a_panel[TILE_M];
union { value values[TILE_N]; VECTOR vectors[VECTORS]; } b_panel[TILE_K * REALS], sums[TILE_M];
for (int i = 0; i < padded_rows; ++i) {
  for (int v = 0; v < vectors; ++v) sums[i].vectors[v] = 0;
}

for (long k0 = tile.k_begin; k0 < tile.k_end; k0 += TILE_K) {
  const int terms = min((long)TILE_K, tile.k_end - k0);
  const long a_start = A_START(item) + A_INDEX(first_row, k0);
  const long b_start = B_START(item) + B_INDEX(k0, first_column);
  for (int i = 0; i < padded_rows; ++i) {
    for (int p = 0; p < terms; ++p) {
      a_panel[i].values[p] = A_FACTOR(a_start + A_INDEX(min(i, rows - 1), p));
    }
  }
  for (int p = 0; p < terms; ++p) {
    for (int j = 0; j < vectors * VECTOR_WIDTH / REALS; ++j) {
      const value element = B_FACTOR(b_start + B_INDEX(p, min(j, columns - 1)));
      b_panel[p * REALS].values[j] = element;
#if IS_COMPLEX
      b_panel[p * REALS + 1].values[j] = (value)(-element.y, element.x);
#endif
    }
  }
  for (int top = 0; top < padded_rows; top += STRIP) {
    for (int v = 0; v < vectors; ++v) {
      VECTOR strip[STRIP];
#pragma unroll
      for (int i = 0; i < STRIP; ++i) strip[i] = sums[top + i].vectors[v];
      for (int p = 0; p < terms * REALS; ++p) {
#pragma unroll
        for (int i = 0; i < STRIP; ++i) strip[i] += a_panel[top + i].reals[p] * b_panel[p].vectors[v];
      }
#pragma unroll
      for (int i = 0; i < STRIP; ++i) sums[top + i].vectors[v] = strip[i];
    }
  }
}

#define ROLL_STORES
#define SUM_ROWS TILE_M
#define SUM_COLUMNS TILE_N
#define ROW_STEP(i) (i)
#define COLUMN_STEP(j) (j)
#define SUM(i, j) sums[i].values[j]
#include "store_sums.cl"
