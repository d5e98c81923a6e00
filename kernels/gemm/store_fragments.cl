// Stores a warp's sums from the tensor cores' layout. The warp has WARP_M x WARP_N of them from
// (warp_top, warp_left) on. A lane's FRAGMENT(i, j) lies in row 8 * i + lane / 4, and in column
// FRAGMENT_COLUMN(j) + lane % 4 * FRAGMENT_RUN.
#define FRAGMENT_COLUMN(j) ((j) / FRAGMENT_RUN * 4 * FRAGMENT_RUN + (j) % FRAGMENT_RUN)
#ifdef STRIP_ROWS
// Strips pass through the warp's own `strip` in local memory, so that each store fills whole sectors.
UNROLLED(down, WARP_M / STRIP_ROWS) UNROLLED(across, WARP_N / STRIP_COLUMNS) {
  const int top = warp_top + down * STRIP_ROWS, left = warp_left + across * STRIP_COLUMNS;
  if (top >= m || left >= n) continue;
  sync_warp();
  UNROLLED(i, STRIP_ROWS / 8) UNROLLED(j, STRIP_COLUMNS / 4) {
    strip[(8 * i + lane / 4) * STRIP_PITCH + lane % 4 * FRAGMENT_RUN + FRAGMENT_COLUMN(j)] =
        FRAGMENT(down * STRIP_ROWS / 8 + i, across * STRIP_COLUMNS / 4 + j);
  }
  sync_warp();
#define SUM(i, j) strip[(own_row + ROW_STEP(i)) * STRIP_PITCH + own_column + COLUMN_STEP(j)]
#if STRIP_COLUMNS > 32 * STRIP_RUN
  // Each row is rotated so that its stores start at sectors, and the first takes both of its ends.
#define SUM_ROWS 1
#define SUM_COLUMNS (STRIP_COLUMNS / 32)
#define ROW_STEP(i) 0
#define COLUMN_STEP(j) ((j) == 0 && own_column < 0 ? STRIP_COLUMNS : 32 * (j))
  const uint first_byte = (ulong)(c + C_START(item) + part * part_stride + C_INDEX(top, left));
#pragma unroll 2
  for (int own_row = 0; own_row < min(STRIP_ROWS, m - top); ++own_row) {
    const int own_column = lane - (int)((first_byte / sizeof *c + own_row * (uint)c_row_stride) % (32 / sizeof *c));
#else
#define LANES_ACROSS (STRIP_COLUMNS / STRIP_RUN)
#define SUM_ROWS (STRIP_ROWS * LANES_ACROSS / 32)
#define SUM_COLUMNS STRIP_RUN
#define ROW_STEP(i) ((i) * 32 / LANES_ACROSS)
#define COLUMN_STEP(j) (j)
  {
    const int own_row = lane / LANES_ACROSS, own_column = lane % LANES_ACROSS * STRIP_RUN;
#endif
    const int first_row = top + own_row, first_column = left + own_column;
#include "store_sums.cl"
  }
}
#else
#define SUM_ROWS (WARP_M / 8)
#define SUM_COLUMNS (WARP_N / 4)
#define ROW_STEP(i) (8 * (i))
#define COLUMN_STEP FRAGMENT_COLUMN
#define SUM FRAGMENT
const int first_row = warp_top + lane / 4, first_column = warp_left + lane % 4 * FRAGMENT_RUN;
#include "store_sums.cl"
#endif
