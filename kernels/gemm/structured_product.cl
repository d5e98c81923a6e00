// As direct_product.cl, for an a of which only one triangle is stored. The `levels` warps of a strip
// of columns each make 16 of its rows. With a triangular a they share a work-group, and c may be b.
uint level = (uint)get_group_id(0) * WARPS + (uint)get_local_id(0) / 32;
uint strip_index = divide(&level, levels);
const uint item = divide(&strip_index, strips_per_item);
const int warp_top = level * 16, warp_left = strip_index * WARP_N, part = 0;
if (item >= batch || warp_top >= m) return;
const int lane = get_local_id(0) % 32, g = lane / 4, t = lane % 4;
const long a_start = A_START(item), b_start = B_START(item);
const int rows[2] = {min(warp_top + g, m - 1), min(warp_top + 8 + g, m - 1)};
long b_columns[FRAGMENTS_N];
UNROLLED(j, FRAGMENTS_N) b_columns[j] = b_start + B_INDEX(t, min(warp_left + 8 * j + g, n - 1));
#define IS_IN_TRIANGLE(row, column) (is_lower ? (column) <= (row) : (column) >= (row))

Sums sums[1][FRAGMENTS_N];
clear_sums(sums);
const int k_end = IS_TRIANGULAR && is_lower ? min(warp_top + 16, m) : m;
#pragma unroll 1
for (int k0 = IS_TRIANGULAR && !is_lower ? warp_top : 0; k0 < k_end; k0 += TILE_K) {
  term x[TILE_K / 8][1][4], y[TILE_K / 8][FRAGMENTS_N][2];
  // Past the last term it loads that one again, so that no load waits for a test.
  UNROLLED(q, TILE_K / 4) {
    const int p = min(k0 + 4 * q + t, k_end - 1);
    UNROLLED(i, 2) {
      const bool is_stored = IS_IN_TRIANGLE(rows[i], p);
      x[q / 2][0][q % 2 * 2 + i] = A_LOAD(a_start + A_INDEX(is_stored ? rows[i] : p, is_stored ? p : rows[i]));
    }
    UNROLLED(j, FRAGMENTS_N) y[q / 2][j][q % 2] = B_LOAD(b_columns[j] + B_INDEX(p - t, 0));
  }
  UNROLLED(q, TILE_K / 4) {
    const int p = k0 + 4 * q + t;
    UNROLLED(i, 2) {
      term* element = &x[q / 2][0][q % 2 * 2 + i];
      const bool is_stored = IS_IN_TRIANGLE(rows[i], p);
#if IS_TRIANGULAR
      if (has_unit_diagonal && p == rows[i]) *element = ONE;
      if (!is_stored) *element = 0;
#elif IS_COMPLEX
      if (is_hermitian) (*element).y = p == rows[i] ? 0 : is_stored ? (*element).y : -(*element).y;
#endif
      if (p >= k_end) *element = 0;
    }
    UNROLLED(j, FRAGMENTS_N) if (p >= k_end) y[q / 2][j][q % 2] = 0;
  }
  UNROLLED(q, TILE_K / 8) if (q == 0 || k0 + 8 * q < k_end) multiply_fragments(sums, x[q], y[q], a_sign, b_sign);
}

#if IS_TRIANGULAR
// The zeros beside the diagonal may have spread an infinity or a NaN of b, so NaNs are made again.
UNROLLED(j, FRAGMENTS_N) UNROLLED(e, 4) {
  const int row = rows[e / 2], column = min(warp_left + 8 * j + 2 * t + e % 2, n - 1);
  if (!isnan(sums[0][j].parts[0][e]) && !isnan(sums[0][j].parts[IS_COMPLEX][e])) continue;
  value total = 0;
#pragma unroll 1
  for (int p = is_lower ? 0 : row; p < (is_lower ? row + 1 : m); ++p) {
    const value factor = B_FACTOR(b_start + B_INDEX(p, column));
    total = has_unit_diagonal && p == row ? total + factor : MAD(A_FACTOR(a_start + A_INDEX(row, p)), factor, total);
  }
  UNROLLED(which, IS_COMPLEX + 1) sums[0][j].parts[which][e] = ((real*)&total)[which];
}
sync_warp();
sync_running_warps();
#endif
#include "store_fragments.cl"
