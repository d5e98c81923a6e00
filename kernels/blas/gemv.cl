// A work-group computes `slots` outputs, each shared among `lanes` work-items. The terms of an
// output lie either one in each line (form 0) or all within one line (form 1); a symmetric matrix
// has both. Long sums are split among groups, in chunks.
#define FORMS (LAST_FORM - FIRST_FORM + 1)
#define ITEM_OF(slot) ((slot) < (ulong)outputs ? 0 : (slot) / (ulong)outputs)
local T sums[FORMS * GROUP];
const int id = get_local_id(0);
const int lanes = 1 << lane_bits, slots = GROUP >> lane_bits;
const uint units = (uint)get_num_groups(0) / splits;
const uint split = (uint)get_group_id(0) / units;
const ulong first_slot = (ulong)((uint)get_group_id(0) % units) * slots;

#pragma unroll
for (int form = FIRST_FORM; form <= LAST_FORM; ++form) {
  // Neighbouring work-items read neighbouring elements.
  const int slot = form ? id >> lane_bits : id & (slots - 1);
  const int lane = form ? id & (lanes - 1) : id >> (GROUP_BITS - lane_bits);
  const long item = ITEM_OF(first_slot + slot);
  const long output = first_output + first_slot + slot - item * outputs;
  const long back = form ? before : after, ahead = form ? after : before;
  // Outputs that start from one origin stay on the same line as they go.
  const long origin = max(first_term, (form ? output : output & together) - back) + split * (long)chunk;
  const int begin = clamp(output - back - origin, 0L, (long)chunk);
  const int end = clamp(min(end_term, output + ahead + 1) - origin, 0L, (long)chunk);
  T sum = 0;
  if (item < batch && begin < end) {
    // The lines of a packed matrix grow or shrink, and with them the step from one term to the next.
    const long term = origin + lane;
    long a_index = a_start(item) + (form ? a_line(output) + term : a_line(term) + output);
    long jump = form ? lanes : a_line(term + lanes) - a_line(term);
    const long bend = form ? 0 : a_line(2L * lanes) - 2 * a_line((long)lanes);
#if SUM_ONLY
#define FACTOR(u, is_valid) 0
#define ADD(element, factor) (sum + element)
#else
    const bool conjugated = (conjugated_forms >> form) & 1;
    const long x_first = x_start(item) + origin * x_step;
#define FACTOR(u, is_valid) x_fetch(x_first + t * x_step + u * (lanes * x_step), is_valid)
#if PAIRED
// The parts of a T are two outputs in form 0, and two terms in form 1.
#define ADD(element, factor) (element * (form ? factor : factor.xx) + sum)
#else
#define ADD(element, factor) multiply_add(conjugate_if(conjugated, element), factor, sum)
#endif
#endif
    for (int t = lane; t < end; t += UNROLL * lanes) {
      Fetched elements[UNROLL], factors[UNROLL];
#define FETCH(is_valid)                       \
  UNROLLED(u, UNROLL) {                       \
    elements[u] = a_fetch(a_index, is_valid); \
    factors[u] = FACTOR(u, is_valid);         \
    a_index += jump, jump += bend;            \
  }
      if (t >= begin && t + (UNROLL - 1) * lanes < end) {
        FETCH(true)
      } else {
        FETCH((uint)(t + u * lanes - begin) < (uint)(end - begin))
      }
      UNROLLED(u, UNROLL) sum = ADD(value_of(elements[u]), value_of(factors[u]));
    }
  }
  sums[(form - FIRST_FORM) * GROUP + lane * slots + slot] = sum;
}
barrier(CLK_LOCAL_MEM_FENCE);
int count = FORMS * GROUP;
for (; count > 4 * slots; count /= 4) {
  const int step = count / 4;
  if (id < step) sums[id] = (sums[id] + sums[id + step]) + (sums[id + 2 * step] + sums[id + 3 * step]);
  barrier(CLK_LOCAL_MEM_FENCE);
}

if (id >= slots) return;
const long item = ITEM_OF(first_slot + id);
const long place = first_slot + id - item * outputs;
if (item >= batch) return;
T sum = sums[id];
for (int other = id + slots; other < count; other += slots) sum += sums[other];
#if PAIRED && FIRST_FORM
sum = from_real(sum.x + sum.y);
#endif
#if FORMS == 2
if (split == 0) {
  const T diagonal = made_real_if(conjugated_forms != 0, a_load(a_start(item) + a_line(place) + place));
  sum = multiply_add(diagonal, x_load(x_start(item) + place * x_step), sum);
}
#endif
const long y_index = y_start(item) + (split * outputs + place) * y_step;
sum = weigh(alpha_of(item), sum);
if (!equals(beta_of(item), 0)) sum += scale(beta_of(item), y_load(y_index));
y_store(y_index, sum);
