// A work-group makes a tile, and each of its warps WARP_M x WARP_N of it. Panels arrive in a ring
// of STAGES, and each fragment is loaded while the one before it is multiplied.
#define SLICES (TILE_K / MMA_K)
#define A_FORM TILE_M, A_BY_TERMS, A_VECTOR
#define B_FORM TILE_N, B_BY_TERMS, B_VECTOR
local union {
  struct { element a[PANEL_SIZE(TILE_M, A_BY_TERMS)], b[PANEL_SIZE(TILE_N, B_BY_TERMS)]; } panels[STAGES];
  value strips[THREADS / 32][STRIP_SIZE];
} memory __attribute__((aligned(128)));
#define A_PANEL(stage) memory.panels[stage].a
#define B_PANEL(stage) memory.panels[stage].b
const int warp = get_local_id(0) / 32, lane = get_local_id(0) % 32;
const int warp_row = warp % (TILE_M / WARP_M) * WARP_M, warp_column = warp / (TILE_M / WARP_M) * WARP_N;

#ifdef ONLY_UNSPLIT_ITEMS
Verdict verdict = NO_VERDICT;
for (uint index = get_group_id(0); index < tiles; index += get_num_groups(0)) {
  const Tile tile = find_tile(tiling, index);
  if (!tile.is_stored || is_split(&verdict, flags, flags_per_item, tile.item)) continue;
  barrier(CLK_LOCAL_MEM_FENCE);
#else
{
  const Tile tile = find_tile(tiling, get_group_id(0));
  if (!tile.is_stored) return;
#endif
  const uint item = tile.item;
  global const element* a_corner = a + A_START(item) + A_INDEX(tile.row, tile.k_begin);
  global const element* b_corner = b + B_START(item) + B_INDEX(tile.k_begin, tile.column);
  Source a_source = open_source(a_corner, a_row_stride, a_column_stride, m - tile.row, A_FORM, ARE_LINES_DENSE);
  Source b_source = open_source(b_corner, b_column_stride, b_row_stride, n - tile.column, B_FORM, ARE_LINES_DENSE);
  uint a_held[COPIES(TILE_M, A_VECTOR)], b_held[COPIES(TILE_N, B_VECTOR)];
  const int last_terms = tile.k_end - tile.k_begin - (tile.steps - 1L) * TILE_K;
#define TERMS(step) ((step) + 1 < tile.steps ? TILE_K : last_terms)
  // Copies run STAGES - 1 steps ahead, and a factor that is held in registers two.
#define START_PANELS(stage, step, held)                                                           \
  if ((step) < tile.steps) {                                                                      \
    if (IS_HELD(A_VECTOR) == held) start_panel(A_PANEL(stage), a_held, &a_source, TERMS(step), A_FORM); \
    if (IS_HELD(B_VECTOR) == held) start_panel(B_PANEL(stage), b_held, &b_source, TERMS(step), B_FORM); \
  }                                                                                               \
  if (!held) commit_copies();
#define PASS_HELD_PANELS(stage, step)             \
  if ((step) < tile.steps) {                      \
    finish_panel(A_PANEL(stage), a_held, A_FORM); \
    finish_panel(B_PANEL(stage), b_held, B_FORM); \
  }                                               \
  START_PANELS(stage, (step) + 1, true)
  START_PANELS(0, 0, true)
#pragma unroll 1
  for (int step = 0; step < STAGES - 1; ++step) {
    START_PANELS(step, step, false)
  }
  PASS_HELD_PANELS(0, 0)
  Sums sums[FRAGMENTS_M][FRAGMENTS_N];
  clear_sums(sums);
  await_copies(STAGES - 2);
  barrier(CLK_LOCAL_MEM_FENCE);

  term x[2][FRAGMENTS_M][A_TERMS], y[2][FRAGMENTS_N][B_TERMS];
  load_fragments(x[0], y[0], A_PANEL(0), B_PANEL(0), warp_row, warp_column, 0);
  int stage = 0, free_stage = STAGES - 1;
#pragma unroll 1
  for (int step = 0; step < tile.steps; ++step) {
    UNROLLED(slice, SLICES) {
      if (slice == SLICES - 1) {
        free_stage = stage;
        stage = stage == STAGES - 1 ? 0 : stage + 1;
        PASS_HELD_PANELS(stage, step + 1)
        await_copies(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      load_fragments(x[(slice + 1) % 2], y[(slice + 1) % 2], A_PANEL(stage),
                     B_PANEL(stage), warp_row, warp_column, (slice + 1) % SLICES * MMA_K);
      multiply_fragments(sums, x[slice % 2], y[slice % 2], a_sign, b_sign);
      if (slice == 0) {
        START_PANELS(free_stage, step + STAGES - 1, false)
      }
    }
  }

#ifdef STRIP_ROWS
  local value* strip = memory.strips[warp];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  const int part = tile.part, warp_top = tile.row + warp_row, warp_left = tile.column + warp_column;
#include "store_fragments.cl"
}
