// A work-group computes `slots` outputs of each of `group_items` items. The lines are too short to be
// read one at a time, so it first copies the stretch of memory that holds them, and the parts of x
// that they meet. The forms are those of gemv.cl.
#define MIRRORED (FIRST_FORM != LAST_FORM)
// The copy goes in units of at least four bytes. Gaps keep lines of an even length in different banks.
#define PER_UNIT (int)(sizeof(Unit) / sizeof *a)
#define PLACE(unit) ((unit) + (GAPS ? (unit) >> 5 : 0))
#define TILE_ELEMENT(index) elements[(index) + (GAPS ? ((uint)(index) / (32 * PER_UNIT)) * PER_UNIT : 0)]
local Unit tile[TILE];
local Element* const elements = (local Element*)tile;
local T* const factors = (local T*)(tile + first_factor);
const int id = get_local_id(0);
const long first_item = (long)((uint)get_group_id(0) / units) * group_items;
const int items = min(batch - first_item, (long)group_items);
const int first_output = (uint)get_group_id(0) % units * slots, end_output = min(first_output + slots, (int)outputs);

// Lines and terms, each from the first that the outputs need to the end.
const int first_line = FIRST_FORM ? first_output : max(first_output - after, 0);
const int end_line = FIRST_FORM ? end_output : min(end_output + before, terms);
const int behind = FIRST_FORM ? before : MIRRORED ? before + after : after;
const int beyond = FIRST_FORM ? after : MIRRORED ? before + after : before;
const int first_term = max(first_output - behind, 0), term_count = max(min(end_output + beyond, terms) - first_term, 0);
const int positions = FIRST_FORM ? terms : outputs;
const long begin = a_line(first_line) + max(first_line - before, 0);
const long end = (items - 1) * a_distance + a_line(end_line - 1) + min(end_line + after, positions);
const int count = first_line < end_line ? max(end - begin, 0L) : 0;

global const Element* const stretch = a + a_start(first_item) + begin;
const int shift = PER_UNIT == 1 ? 0 : (size_t)stretch / sizeof *a % PER_UNIT;
global const Unit* const from = (global const Unit*)(stretch - shift);
const int end_unit = (shift + count) / PER_UNIT;
#if ASYNC
for (int unit = shift + id; unit < end_unit; unit += GROUP) {
  copy_async(tile + PLACE(unit), from + unit, sizeof(Unit), sizeof(Unit));
}
commit_copies();
#else
for (int first = shift + id; first < end_unit; first += UNROLL * GROUP) {
  Unit loaded[UNROLL];
  UNROLLED(u, UNROLL) loaded[u] = from[min(first + u * GROUP, end_unit - 1)];
  UNROLLED(u, UNROLL) if (first + u * GROUP < end_unit) tile[PLACE(first + u * GROUP)] = loaded[u];
}
#endif
// The units at the ends may have one element outside.
if (PER_UNIT > 1 && count > 0) {
  if (id == 0 && shift == 1) TILE_ELEMENT(1) = stretch[0];
  if (id == 1 && (shift + count) % 2 == 1) TILE_ELEMENT(shift + count - 1) = stretch[count - 1];
}
for (uint first = id; first < items * term_count; first += 4 * GROUP) {
  T loaded[4];
  UNROLLED(u, 4) {
    const uint t = min(first + u * GROUP, items * term_count - 1u), item = items == 1 ? 0 : t / term_count;
    loaded[u] = x_load(x_start(first_item + item) + (first_term + t - item * term_count) * x_step);
  }
  UNROLLED(u, 4) if (first + u * GROUP < items * term_count) factors[first + u * GROUP] = loaded[u];
}
#if ASYNC
await_copies(0);
#endif
barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

const uint output_count = end_output - first_output;
for (uint slot = id; slot < items * output_count; slot += GROUP) {
  const int own_item = items == 1 ? 0 : slot / output_count;
  const int output = first_output + slot - own_item * output_count;
  const long item = first_item + own_item, origin = own_item * a_distance + shift - begin;
  local const T* own_factors = factors + own_item * term_count;
  T sum = 0;
  UNROLLED(form, LAST_FORM + 1) if (form >= FIRST_FORM) {
    const int back = form ? before : after, ahead = form ? after : before;
    // A mirrored matrix leaves its diagonal for later.
    const int first = MIRRORED && back == 0 ? output + 1 : max(output - back, 0);
    const int length = max(min(MIRRORED && ahead == 0 ? output : output + ahead + 1, terms) - first, 0);
    const bool conjugated = (conjugated_forms >> form) & 1;
    const int own_term = first - first_term, bend = form ? 0 : a_line(2L) - 2 * a_line(1L);
    int index = origin + (form ? a_line(output) + first : a_line(first) + output);
    int jump = form ? 1 : a_line(first + 1) - a_line(first);
#pragma unroll 8
    for (int t = 0; t < length; ++t, index += jump, jump += bend) {
      sum = multiply_add(conjugate_if(conjugated, WIDEN(TILE_ELEMENT(index))), own_factors[own_term + t], sum);
    }
  }
#if MIRRORED
  const int diagonal = origin + a_line(output) + output;
  sum = multiply_add(made_real_if(conjugated_forms != 0, WIDEN(TILE_ELEMENT(diagonal))),
                     own_factors[output - first_term], sum);
#endif
  const long y_index = y_start(item) + output * y_step;
  sum = weigh(alpha_of(item), sum);
  if (!equals(beta_of(item), 0)) sum += scale(beta_of(item), y_load(y_index));
  y_store(y_index, sum);
}
