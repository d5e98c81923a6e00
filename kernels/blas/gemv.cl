// A work-group computes `slots` outputs, each shared among `lanes` work-items. The terms of an
// output lie either one in each line (form 0) or all within one line (form 1); a symmetric matrix
// has both. Long sums are split among groups, in chunks.
local T sums[LAST_FORM - FIRST_FORM + 1][GROUP];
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
  const long item = (first_slot + slot) / (ulong)outputs;
  const long output = first_output + first_slot + slot - item * outputs;
  const long back = form ? before : after, ahead = form ? after : before;
  // Outputs that start from one origin stay on the same line as they go.
  const long origin = max(first_term, (form ? output : output & together) - back) + split * (long)chunk;
  const int begin = clamp(output - back - origin, 0L, (long)chunk);
  const int end = clamp(min(end_term, output + ahead + 1) - origin, 0L, (long)chunk);
  T sum = 0;
  if (item < batch && begin < end) {
    const long a_first = a_start(item) + (form ? a_line(output) + origin : output);
#define ELEMENT(t) a_load(a_first + (form ? (t) : a_line(origin + (t))))
#if SUM_ONLY
#define FACTOR(t) 0
#define ADD(element, factor) (sum + element)
#else
    const bool conjugated = (conjugated_forms >> form) & 1;
    const long x_first = x_start(item) + origin * x_step;
#define FACTOR(t) x_load(x_first + (t) * x_step)
#define ADD(element, factor) multiply_add(conjugate_if(conjugated, element), factor, sum)
#endif
    T elements[UNROLL], factors[UNROLL];
    for (int t = lane; t < end;) {
      if (t >= begin && t + (UNROLL - 1) * lanes < end) {
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) {
          elements[u] = ELEMENT((long)t + u * lanes);
          factors[u] = FACTOR((long)t + u * lanes);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; ++u) sum = ADD(elements[u], factors[u]);
        t += UNROLL * lanes;
      } else {
        // At the ends, clamped loads are still in flight together, where branches would wait.
#pragma unroll
        for (int u = 0; u < END_UNROLL; ++u) {
          const int inside = clamp(t + u * lanes, begin, end - 1);
          elements[u] = ELEMENT(inside);
          factors[u] = FACTOR(inside);
        }
#pragma unroll
        for (int u = 0; u < END_UNROLL; ++u, t += lanes) {
          sum = t >= begin && t < end ? ADD(elements[u], factors[u]) : sum;
        }
      }
    }
  }
  sums[form - FIRST_FORM][lane * slots + slot] = sum;
}
barrier(CLK_LOCAL_MEM_FENCE);

if (id >= slots) return;
const long item = (first_slot + id) / (ulong)outputs;
const long place = first_slot + id - item * outputs;
if (item >= batch) return;
T sum = 0;
for (int form = 0; form <= LAST_FORM - FIRST_FORM; ++form) {
  for (int lane = 0; lane < lanes; ++lane) sum += sums[form][lane * slots + id];
}
#if FIRST_FORM != LAST_FORM
if (split == 0) {
  const T diagonal = made_real_if(conjugated_forms != 0, a_load(a_start(item) + a_line(place) + place));
  sum = multiply_add(diagonal, x_load(x_start(item) + place * x_step), sum);
}
#endif
const long y_index = y_start(item) + (split * outputs + place) * y_step;
sum = weigh(alpha_of(item), sum);
if (!equals(beta_of(item), 0)) sum += scale(beta_of(item), y_load(y_index));
y_store(y_index, sum);
