// A work-group makes a tile by wgmma, straight from factors that no bulk copy could fetch. While the
// tensor cores work on one panel, it converts the next and loads a third. Each group of four warps
// has 64 rows. Sizes count real numbers: WIDTH columns, and CHUNKS of eight terms.
#define A_PLANE (TILE_M * CHUNKS)
#define B_PLANE (WIDTH * CHUNKS)
#define A_FORM false, TILE_M, A_BY_TERMS
#define B_FORM true, TILE_N, B_BY_TERMS
local union {
  uint4 panels[2][PLANES * (A_PLANE + B_PLANE)];
  value strips[THREADS / 32][STRIP_SIZE];
} memory __attribute__((aligned(128)));
const int warp = uniform_of_warp(get_local_id(0) / 32), lane = get_local_id(0) % 32;
const Tile tile = find_tile(tiling, get_group_id(0));
if (!tile.is_stored) return;
const uint item = tile.item;
#define A_CORNER (a + A_START(item) + A_INDEX(tile.row, tile.k_begin))
#define B_CORNER (b + B_START(item) + B_INDEX(tile.k_begin, tile.column))
Source a_source = open_source(A_CORNER, a_row_stride, a_column_stride, m - tile.row, A_FORM);
Source b_source = open_source(B_CORNER, b_column_stride, b_row_stride, n - tile.column, B_FORM);
loaded a_run[RUN_OF(TILE_M)], b_run[RUN_OF(TILE_N)];
const int last_terms = tile.k_end - tile.k_begin - (tile.steps - 1L) * TILE_K;
#define LOAD_RUNS(step)                                              \
  if ((step) < tile.steps) {                                         \
    const int terms = (step) + 1 < tile.steps ? TILE_K : last_terms; \
    load_run(a_run, &a_source, terms, A_FORM);                       \
    load_run(b_run, &b_source, terms, B_FORM);                       \
  }
#define STORE_RUNS(step)                                                                   \
  if ((step) < tile.steps) {                                                               \
    store_run(memory.panels[(step) % 2], a_run, a_sign, &span, A_FORM);                    \
    store_run(memory.panels[(step) % 2] + PLANES * A_PLANE, b_run, b_sign, &span, B_FORM); \
    fence_async_proxy();                                                                   \
  }
LOAD_RUNS(0)

#define DESCRIBE(start, lines, by_terms) \
  describe_factor(memory.panels[0] + (start), by_terms ? 128 : 16 * lines, by_terms ? 128 * CHUNKS : 128, false)
const uint2 a_first = DESCRIBE(warp / 4 * (A_BY_TERMS ? 64 * CHUNKS : 64), TILE_M, A_BY_TERMS);
const uint2 b_first = DESCRIBE(PLANES * A_PLANE, WIDTH, B_BY_TERMS);
#define IN_STAGE(units) (uint2)(step % 2 * (PLANES * (A_PLANE + B_PLANE)) + (units), 0)
#define MULTIPLY(d, a_plane, b_plane, slice, keep)                                         \
  wgmma(d, a_first + IN_STAGE(a_plane * A_PLANE + slice * (A_BY_TERMS ? 16 : 2 * TILE_M)), \
        b_first + IN_STAGE(b_plane * B_PLANE + slice * (B_BY_TERMS ? 16 : 2 * WIDTH)), keep)

Span span = EMPTY_SPAN;
float sums[WIDTH / 2];
UNROLLED(e, WIDTH / 2) sums[e] = 0;
STORE_RUNS(0)
LOAD_RUNS(1)
#pragma unroll 1
for (uint step = 0; step < tile.steps; ++step) {
  barrier(CLK_LOCAL_MEM_FENCE);
#if PLANES == 1
  UNROLLED(e, WIDTH / 2) pin(sums[e]);
  begin_wgmma();
  UNROLLED(slice, CHUNKS / 2) MULTIPLY(sums, 0, 0, slice, 1);
#else
  float step_sums[WIDTH / 2];
  begin_wgmma();
  MULTIPLY_PLANES(step_sums);
#endif
  commit_wgmma();
  STORE_RUNS(step + 1)
  LOAD_RUNS(step + 2)
  await_wgmma(0);
#if PLANES == 1
  UNROLLED(e, WIDTH / 2) pin(sums[e]);
#else
  UNROLLED(e, WIDTH / 2) pin(step_sums[e]);
  UNROLLED(e, WIDTH / 2) sums[e] += step_sums[e];
#endif
}

#if PLANES == 1
barrier(CLK_LOCAL_MEM_FENCE);
#else
if (or_of_group(!can_split(span))) {
  // The tile is made again in f64, whose tensor-core instruction has the same layout of sums.
  const int g = lane / 4, t = lane % 4;
  UNROLLED(piece, WIDTH / 32) {
    double exact[4][4] = {{0}};
#pragma unroll 2
    for (long k0 = 0; k0 < tile.k_end - tile.k_begin; k0 += 4 / REALS) {
      const long term = k0 + t / REALS;
      const bool is_inside = term < tile.k_end - tile.k_begin;
      double x[2];
      UNROLLED(e, 2) {
        const int row = min(16 * warp + 8 * e + g, m - 1 - tile.row);
        x[e] = is_inside ? ((global const real*)(A_CORNER + A_INDEX(row, term)))[t % REALS] : 0;
        if (t % REALS == 1) x[e] *= a_sign;
      }
      UNROLLED(j, 4) {
        const int column = min((32 * piece + 8 * j + g) / REALS, n - 1 - tile.column), which = (g ^ t) % REALS;
        double y = is_inside ? ((global const real*)(B_CORNER + B_INDEX(term, column)))[which] : 0;
        if (which == 1) y *= g % 2 == 0 ? -b_sign : b_sign;
        mma_f64_k4(exact[j], x, &y);
      }
    }
    UNROLLED(e, 16) sums[16 * piece + e] = exact[e / 4][e % 4];
  }
}
#endif

const int part = tile.part, warp_top = tile.row + 16 * warp, warp_left = tile.column;
local value* strip = memory.strips[warp];
#include "store_fragments.cl"
