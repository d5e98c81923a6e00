// A work-group computes `slots` outputs of a product with a narrow band. The lines are too short to
// be read one at a time, so it first copies the stretch of memory that holds them, and the part of
// x that they meet. The forms are those of gemv.cl.
#define MIRRORED (FIRST_FORM != LAST_FORM)
// Gaps keep lines of an even length in different banks.
#define PLACE(element) ((element) + ((element) >> gap_bits))
local T tile[TILE];
local T* const factors = tile + first_factor;
const int id = get_local_id(0);
const long item = (uint)get_group_id(0) / units;
const long first_output = (long)((uint)get_group_id(0) % units) * slots;
const long end_output = min(first_output + slots, outputs);
const int back = FIRST_FORM ? before : MIRRORED ? before + after : after;
const int ahead = FIRST_FORM ? after : MIRRORED ? before + after : before;
const long first_term = max(first_output - back, 0L), end_term = min(end_output + ahead, terms);
const long first_line = FIRST_FORM ? first_output : max(first_output - after, 0L);
const long end_line = FIRST_FORM ? end_output : min(end_output + before, terms);
const int stride = pitch + 1;
const int count = max((end_line - first_line - 1) * stride + before + after + 1, 0L);
const long a_first = a_start(item) + first_line * stride - before;

const int factor_count = max(end_term - first_term, 0L);
const long x_first = x_start(item) + first_term * x_step;
const T first_value = id < factor_count ? x_load(x_first + id * x_step) : (T)0;
#if ASYNC
for (int element = id; element < count; element += GROUP) {
  copy_async(tile + PLACE(element), a + a_first + element, sizeof(T), sizeof(T));
}
commit_copies();
#else
for (int first = id; first < count; first += UNROLL * GROUP) {
  T elements[UNROLL];
#pragma unroll
  for (int u = 0; u < UNROLL; ++u) {
    elements[u] = first + u * GROUP < count ? a_load(a_first + first + u * GROUP) : (T)0;
  }
#pragma unroll
  for (int u = 0; u < UNROLL; ++u) {
    if (first + u * GROUP < count) tile[PLACE(first) + u * PLACE(GROUP)] = elements[u];
  }
}
#endif
for (int t = id; t < factor_count; t += GROUP) {
  factors[t] = t == id ? first_value : x_load(x_first + t * x_step);
}
#if ASYNC
await_copies(0);
#endif
barrier(CLK_LOCAL_MEM_FENCE);

for (long output = first_output + id; output < end_output; output += GROUP) {
  const int diagonal = (int)(output - first_line) * stride + before, own_term = output - first_term;
  T sum = 0;
#pragma unroll
  for (int form = FIRST_FORM; form <= LAST_FORM; ++form) {
    // Terms count from the output. A mirrored matrix leaves its diagonal for later.
    const int below = form ? before : after, above = form ? after : before;
    const int begin = MIRRORED && below == 0 ? 1 : -min((long)below, output);
    const int last = clamp(terms - 1 - output, -1L - TILE, MIRRORED && above == 0 ? -1L : (long)above);
    const bool conjugated = (conjugated_forms >> form) & 1;
#pragma unroll 4
    for (int t = begin; t <= last; ++t) {
      const T element = tile[PLACE(diagonal + t * (form ? 1 : stride - 1))];
      sum = multiply_add(conjugate_if(conjugated, element), factors[own_term + t], sum);
    }
  }
#if MIRRORED
  sum = multiply_add(made_real_if(conjugated_forms != 0, tile[PLACE(diagonal)]), factors[own_term], sum);
#endif
  const long y_index = y_start(item) + output * y_step;
  sum = weigh(alpha_of(item), sum);
  if (!equals(beta_of(item), 0)) sum += scale(beta_of(item), y_load(y_index));
  y_store(y_index, sum);
}
