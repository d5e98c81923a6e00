// The last warp fetches panels into a ring of STAGES. Each group of four other warps multiplies 64
// rows of the tile by wgmma. Sizes here count real numbers: WIDTH columns, and CHUNKS of eight terms.
#define GROUPS (TILE_M / 64)
#define A_PLANE (TILE_M * CHUNKS)
#define B_PLANE (WIDTH * CHUNKS)
local uint4 panels[STAGES][PLANES * (A_PLANE + B_PLANE)] __attribute__((aligned(1024)));
local value strips[4 * GROUPS][STRIP_SIZE] __attribute__((aligned(16)));
local ulong filled[STAGES], emptied[STAGES];
const int warp = uniform_of_warp(get_local_id(0) / 32), lane = get_local_id(0) % 32;
if (get_local_id(0) < STAGES) {
  init_mbarrier(&filled[lane], 1);
  init_mbarrier(&emptied[lane], 4 * GROUPS);
  fence_async_proxy();
}
barrier(CLK_LOCAL_MEM_FENCE);

Turns turns = {0, 0, 0};
Tile tile;
int stage = 0;
uint phase = 0;
#define NEXT_STAGE() if (++stage == STAGES) stage = 0, phase ^= 1
#if PLANES > 1
Verdict verdict = NO_VERDICT;
#define IS_WANTED(tile) is_split(&verdict, flags, flags_per_item, tile.item)
#else
#define IS_WANTED(tile) true
#endif

if (warp == 4 * GROUPS) {
#ifdef BY_TENSOR_MAPS
  local uint* draft = (local uint*)panels[STAGES - 1];
  global uint* a_map = (global uint*)tensor_maps + get_group_id(0) * 2 * TENSOR_MAP_WORDS;
  global uint* b_map = a_map + TENSOR_MAP_WORDS;
  make_tensor_map(a_map, draft, a, A_BY_TERMS ? k : m, A_BY_TERMS ? m : k, a_distance ? batch : 1,
                  2 * (A_BY_TERMS ? a_row_stride : a_column_stride), 2 * a_distance, A_BY_TERMS ? TILE_M : 64);
  make_tensor_map(b_map, draft + TENSOR_MAP_WORDS, b, B_BY_TERMS ? k : n, B_BY_TERMS ? n : k, b_distance ? batch : 1,
                  2 * (B_BY_TERMS ? b_column_stride : b_row_stride), 2 * b_distance, B_BY_TERMS ? WIDTH : 64);
  fence_async_proxy();
  acquire_tensor_map(a_map);
  acquire_tensor_map(b_map);
#endif
  while (take_turn(&turns, &tile, tiling, tiles)) {
    if (!IS_WANTED(tile) || lane != 0) continue;
    for (int step = 0; step < tile.steps; ++step) {
      await_phase(&emptied[stage], phase ^ 1);
      arrive_expecting(&filled[stage], sizeof panels[0]);
      local uint4* a_panel = panels[stage];
      local uint4* b_panel = a_panel + PLANES * A_PLANE;
#ifdef BY_TENSOR_MAPS
      const int term = tile.k_begin + step * TILE_K;
      const int a_item = a_distance ? tile.item : 0, b_item = b_distance ? tile.item : 0;
      if (A_BY_TERMS) copy_box(a_panel, a_map, term, tile.row, a_item, &filled[stage]);
      else UNROLLED(i, GROUPS) copy_box(a_panel + i * 512, a_map, tile.row + i * 64, term, a_item, &filled[stage]);
      if (B_BY_TERMS) copy_box(b_panel, b_map, term, tile.column, b_item, &filled[stage]);
      else UNROLLED(j, WIDTH / 64) copy_box(b_panel + j * 512, b_map, tile.column + j * 64, term, b_item, &filled[stage]);
#else
      const long at = (ulong)tile.k_begin / TILE_K + step;
      const long a_at = ((long)tile.item * tiling.rows + tile.row / TILE_M) * steps + at;
      const long b_at = ((long)tile.item * tiling.columns + tile.column / TILE_N) * steps + at;
      copy_bulk(a_panel, (global const uint4*)packed_a + a_at * PLANES * A_PLANE, 16 * PLANES * A_PLANE, &filled[stage]);
      copy_bulk(b_panel, (global const uint4*)packed_b + b_at * PLANES * B_PLANE, 16 * PLANES * B_PLANE, &filled[stage]);
#endif
      NEXT_STAGE();
    }
  }
  return;
}

// A slice is 16 terms. Its distance from the next, like a plane's, counts units of 16 bytes.
const int group = warp / 4;
#ifdef BY_TENSOR_MAPS
const uint2 a_first = describe_factor(panels[0] + group * 512, A_BY_TERMS ? 16 : 8192, 1024, true);
const uint2 b_first = describe_factor(panels[0] + A_PLANE, B_BY_TERMS ? 16 : 8192, 1024, true);
#define A_SLICE (A_BY_TERMS ? 2 : 128)
#define B_SLICE (B_BY_TERMS ? 2 : 128)
#else
const uint2 a_first = describe_factor(panels[0] + group * 64, 16 * TILE_M, 128, false);
const uint2 b_first = describe_factor(panels[0] + PLANES * A_PLANE, 16 * WIDTH, 128, false);
#define A_SLICE (2 * TILE_M)
#define B_SLICE (2 * WIDTH)
#endif
#define IN_STAGE(units) (uint2)(stage * (PLANES * (A_PLANE + B_PLANE)) + (units), 0)
#define MULTIPLY(d, a_plane, b_plane, slice, keep)                  \
  wgmma(d, a_first + IN_STAGE(a_plane * A_PLANE + slice * A_SLICE), \
        b_first + IN_STAGE(b_plane * B_PLANE + slice * B_SLICE), keep)

while (take_turn(&turns, &tile, tiling, tiles)) {
  if (!IS_WANTED(tile)) continue;
  float sums[WIDTH / 2];
  UNROLLED(e, WIDTH / 2) sums[e] = 0;
#if PLANES == 1
  UNROLLED(e, WIDTH / 2) pin(sums[e]);
  // With the last wait inside this branch, no sum is copied while the tensor cores still own it.
  if (tile.steps > 0) {
    int step = 0, busy_stage = 0;
#pragma unroll 1
    do {
      await_phase(&filled[stage], phase);
      begin_wgmma();
      UNROLLED(slice, CHUNKS / 2) MULTIPLY(sums, 0, 0, slice, 1);
      commit_wgmma();
      await_wgmma(1);
      if (step > 0 && lane == 0) arrive(&emptied[busy_stage]);
      busy_stage = stage;
      NEXT_STAGE();
    } while (++step < tile.steps);
    await_wgmma(0);
    UNROLLED(e, WIDTH / 2) pin(sums[e]);
    if (lane == 0) arrive(&emptied[busy_stage]);
  }
#else
  float step_sums[WIDTH / 2];
#pragma unroll 1
  for (int step = 0; step < tile.steps; ++step) {
    await_phase(&filled[stage], phase);
    begin_wgmma();
    MULTIPLY_PLANES(step_sums);
    commit_wgmma();
    await_wgmma(0);
    if (lane == 0) arrive(&emptied[stage]);
    UNROLLED(e, WIDTH / 2) pin(step_sums[e]);
    UNROLLED(e, WIDTH / 2) sums[e] += step_sums[e];
    NEXT_STAGE();
  }
#endif

  const uint item = tile.item;
  const int part = tile.part, warp_top = tile.row + 16 * warp, warp_left = tile.column;
  local value* strip = strips[warp];
#include "store_fragments.cl"
}
