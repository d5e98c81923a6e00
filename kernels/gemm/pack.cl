// Rewrites both factors as real 16-bit panels, in the order [tile][step][plane][chunk][line], where
// a chunk holds eight terms of one row of a or column of b. That is how wgmma reads local memory,
// so one bulk copy fetches a panel. A work-group takes 64 lines of four chunks at a time.
//
// With three planes an f32 is the exact sum of three bf16. A complex a has its parts as separate
// terms, and b has one line for the real part of the product and one for the imaginary part.
#define REALS (IS_COMPLEX + 1)
const uint item = (uint)get_group_id(0) / groups_per_item;
const uint a_blocks = a_tiles * (TILE_M / 64), b_blocks = b_tiles * (WIDTH / 64);
const uint runs = steps * (CHUNKS / 4);
const int thread = get_local_id(0);
bool can_split = true;

for (uint unit = (uint)get_group_id(0) % groups_per_item; unit < (a_blocks + b_blocks) * runs;
     unit += groups_per_item) {
  const bool of_a = unit < a_blocks * runs;
  const uint index = of_a ? unit : unit - a_blocks * runs, blocks = of_a ? a_blocks : b_blocks;
  const long line_stride = of_a ? a_row_stride : b_column_stride;
  const long term_stride = of_a ? a_column_stride : b_row_stride;
  const bool by_terms = abs(term_stride) < abs(line_stride);
  const uint line = by_terms ? index / runs * 64 + thread / 4 : index % blocks * 64 + thread % 64;
  const uint chunk = by_terms ? index % runs * 4 + thread % 4 : index / blocks * 4 + thread / 64;

  const int source_line = of_a ? line : line / REALS;
  const long first_term = (long)chunk * (8 / REALS);
  const int terms = source_line < (of_a ? m : n) ? clamp(k - first_term, 0L, 8L) : 0;
  global const element* from = (of_a ? a + A_START(item) : b + B_START(item)) +
                               source_line * line_stride + first_term * term_stride;
  element x[8 / REALS];
  UNROLLED(e, 8 / REALS) x[e] = e < terms ? from[e * term_stride] : (element)0;

  uint words[PLANES][4];
  UNROLLED(e, 4) {
#if PLANES == 1
    words[0][e] = upsample(x[2 * e + 1], x[2 * e]);
#else
#if IS_COMPLEX
    float2 pair = x[e] * (float2)(1, of_a ? a_sign : b_sign);
    if (!of_a) pair = line % 2 == 0 ? (float2)(pair.x, -pair.y) : pair.yx;
#else
    float2 pair = (float2)(x[2 * e], x[2 * e + 1]);
#endif
    // In this range no product of parts, and no sum of them, leaves the normal numbers.
    can_split &= (fabs(pair.x) >= 0x1p-40f || pair.x == 0) && fabs(pair.x) < 0x1p48f;
    can_split &= (fabs(pair.y) >= 0x1p-40f || pair.y == 0) && fabs(pair.y) < 0x1p48f;
    UNROLLED(plane, PLANES) {
      words[plane][e] = narrow_pair_bf16(pair.x, pair.y);
      pair -= (float2)(as_float(words[plane][e] << 16), as_float(words[plane][e] & 0xffff0000));
    }
#endif
  }

  const uint width = of_a ? TILE_M : WIDTH;
  const long tile = of_a ? (long)item * a_tiles + line / TILE_M : (long)item * b_tiles + line / WIDTH;
  global uint4* to = (global uint4*)(of_a ? packed_a : packed_b) +
                     ((tile * steps + chunk / CHUNKS) * (PLANES * CHUNKS) + chunk % CHUNKS) * width +
                     (of_a ? line % TILE_M : line % WIDTH);
  UNROLLED(plane, PLANES) {
    to[plane * CHUNKS * width] = (uint4)(words[plane][0], words[plane][1], words[plane][2], words[plane][3]);
  }
}

#if PLANES > 1
local uint warps_raised[8];
const uint raised = or_of_warp(!can_split);
if (thread % 32 == 0) warps_raised[thread / 32] = raised;
barrier(CLK_LOCAL_MEM_FENCE);
if (thread < 32) {
  const uint any_raised = or_of_warp(warps_raised[thread % 8]);
  if (thread == 0) ((global uchar*)flags)[get_group_id(0)] = any_raised;
}
#endif
