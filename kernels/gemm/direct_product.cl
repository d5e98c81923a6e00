// Each warp makes a tile, and loads its fragments straight from global memory. That suits factors
// whose elements are used only a few times. Past the edge of c it repeats the last row or column.
const uint index = (uint)get_group_id(0) * WARPS + (uint)get_local_id(0) / 32;
if (index >= tiles) return;
const Tile tile = find_tile(tiling, index);
if (!tile.is_stored) return;
const uint item = tile.item;
const int part = tile.part, lane = get_local_id(0) % 32, g = lane / 4, t = lane % 4;

long a_rows[FRAGMENTS_M][2], b_columns[FRAGMENTS_N];
UNROLLED(i, 2 * FRAGMENTS_M) {
  a_rows[i / 2][i % 2] = A_START(item) + A_INDEX(min(tile.row + 8 * i + g, m - 1), t);
}
UNROLLED(j, FRAGMENTS_N) b_columns[j] = B_START(item) + B_INDEX(t, min(tile.column + 8 * j + g, n - 1));

Sums sums[FRAGMENTS_M][FRAGMENTS_N];
clear_sums(sums);
#pragma unroll 1
for (long k0 = tile.k_begin; k0 < tile.k_end; k0 += TILE_K) {
  const int terms_left = min((long)TILE_K, tile.k_end - k0) - t;
  term x[TILE_K / 8][FRAGMENTS_M][4], y[TILE_K / 8][FRAGMENTS_N][2];
  UNROLLED(q, TILE_K / 4) {
    const bool is_inside = 4 * q < terms_left;
    UNROLLED(i, 2 * FRAGMENTS_M) {
      x[q / 2][i / 2][q % 2 * 2 + i % 2] =
          is_inside ? A_LOAD(a_rows[i / 2][i % 2] + A_INDEX(0, k0 + 4 * q)) : (value)0;
    }
    UNROLLED(j, FRAGMENTS_N) {
      y[q / 2][j][q % 2] = is_inside ? B_LOAD(b_columns[j] + B_INDEX(k0 + 4 * q, 0)) : (value)0;
    }
  }
  UNROLLED(q, TILE_K / 8) multiply_fragments(sums, x[q], y[q], a_sign, b_sign);
}

#ifdef STRIP_ROWS
local value strips[WARPS][STRIP_SIZE] __attribute__((aligned(16)));
local value* strip = strips[get_local_id(0) / 32];
#endif
const int warp_top = tile.row, warp_left = tile.column;
#include "store_fragments.cl"
