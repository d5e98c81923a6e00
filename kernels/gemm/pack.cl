// Rewrites both factors as real 16-bit panels, in the order [tile][step][plane][chunk][line], where
// a chunk holds eight terms of one row of a or column of b. That is how wgmma reads local memory,
// so one bulk copy fetches a panel. A work-group takes 64 lines of four chunks at a time.
//
// A complex a has its parts as separate terms, and b has one line for the real part of the product
// and one for the imaginary part.
uint unit = get_group_id(0);
const uint item = divide(&unit, groups_per_item);
const uint thread = get_local_id(0);
Span span = EMPTY_SPAN;

for (; unit < units; unit += groups_per_item.value) {
  const bool of_a = unit < a_units, by_terms = of_a ? a_by_terms : b_by_terms;
  uint near = of_a ? unit : unit - a_units;
  const uint far = of_a ? divide(&near, a_near_units) : divide(&near, b_near_units);
  const long line_stride = of_a ? a_row_stride : b_column_stride;
  const long term_stride = of_a ? a_column_stride : b_row_stride;
  const uint line = by_terms ? far * 64 + thread / 4 : near * 64 + thread % 64;
  const uint chunk = by_terms ? near * 4 + thread % 4 : far * 4 + thread / 64;

  const int source_line = of_a ? line : line / REALS;
  const long first_term = (long)chunk * (8 / REALS);
#if HAS_ZEROS
  // No product fetches a triangular factor's panels that hold only zeros.
  const int tile_lines = of_a ? TILE_M : WIDTH / REALS, panel_terms = CHUNKS * 8 / REALS;
  const long diagonal = (first_term & -panel_terms) - (source_line & -tile_lines);
  if (diagonal + panel_terms <= (of_a ? a_low : -b_high) || diagonal - tile_lines >= (of_a ? a_high : -b_low)) continue;
#define TERM_ON(diagonal) (int)clamp((diagonal) + source_line - first_term, -1L, 8L)
  const int lowest = TERM_ON(of_a ? a_low : -b_high), highest = TERM_ON(of_a ? a_high : -b_low);
  const int on_diagonal = TERM_ON(0);
#endif
  const int terms = source_line < (of_a ? m : n) ? clamp(k - first_term, 0L, 8L) : 0;
  global const element* from = (of_a ? a + A_START(item) : b + B_START(item)) +
                               source_line * line_stride + first_term * term_stride;
  element x[8 / REALS];
  UNROLLED(e, 8 / REALS) {
#if HAS_ZEROS && PLANES > 1
    // The triangle may be the caller's own, with anything in place of its zeros and ones.
    const bool is_one = e == on_diagonal && (of_a ? a_has_unit_diagonal : b_has_unit_diagonal);
    x[e] = e >= terms || e < lowest || e > highest ? (element)0 : is_one ? ONE : *from;
#else
    x[e] = e < terms ? *from : (element)0;
#endif
    from += term_stride;
  }

  uint words[4][PLANES];
  UNROLLED(e, 4) {
#if PLANES == 1
    words[e][0] = upsample(x[2 * e + 1], x[2 * e]);
#else
#if IS_COMPLEX
    float2 pair = x[e] * (float2)(1, of_a ? a_sign : b_sign);
    if (!of_a) pair = line % 2 == 0 ? (float2)(pair.x, -pair.y) : pair.yx;
#else
    float2 pair = (float2)(x[2 * e], x[2 * e + 1]);
#endif
    split_pair(words[e], pair, &span);
    // gemm_mend must follow a NaN, and needs the copies that only an unsplit item gets.
    if (HAS_ZEROS && isnan(pair.x + pair.y)) span.largest = INFINITY;
#endif
  }

  const uint width = of_a ? TILE_M : WIDTH;
  const long tile = of_a ? (long)item * a_tiles + line / TILE_M : (long)item * b_tiles + line / WIDTH;
  global uint4* to = (global uint4*)(of_a ? packed_a : packed_b) +
                     ((tile * steps + chunk / CHUNKS) * (PLANES * CHUNKS) + chunk % CHUNKS) * width +
                     (of_a ? line % TILE_M : line % WIDTH);
  UNROLLED(plane, PLANES) {
    to[plane * CHUNKS * width] = (uint4)(words[0][plane], words[1][plane], words[2][plane], words[3][plane]);
  }
}

#if PLANES > 1
const bool is_raised = or_of_group(!can_split(span));
if (thread == 0) ((global uchar*)flags)[get_group_id(0)] = is_raised;
#endif
