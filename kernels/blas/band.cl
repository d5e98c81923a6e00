// A work-group computes `slots` outputs of a product with a narrow band. The lines are too short to
// be read one at a time, so it first copies all that it needs, in the order of memory. The forms are
// those of gemv.cl.
#define MIRRORED (FIRST_FORM != LAST_FORM)
local T tile[TILE];
const int id = get_local_id(0);
const long item = (uint)get_group_id(0) / units;
const long first_output = (long)((uint)get_group_id(0) % units) * slots;
const long end_output = min(first_output + slots, outputs);
const long first_line = FIRST_FORM ? first_output : max(first_output - after, 0L);
const long end_line = FIRST_FORM ? end_output : min(end_output + before, terms);
// An odd stride keeps neighbouring outputs in different banks.
const int width = before + after + 1, stride = width | 1;
const int count = max(end_line - first_line, 0L) * width;
const long a_first = a_start(item) + a_line(first_line) + first_line - before;
const uint reciprocal = 0x7fffffffu / width + 1;
#define LINE_OF(element) (int)mul_hi(2u * (element), reciprocal)

for (int first = id; first < count; first += UNROLL * GROUP) {
  T elements[UNROLL];
#pragma unroll
  for (int u = 0; u < UNROLL; ++u) {
    const int element = min(first + u * GROUP, count - 1);
    elements[u] = a_load(a_first + element + LINE_OF(element) * (pitch + 1 - width));
  }
#pragma unroll
  for (int u = 0; u < UNROLL; ++u) {
    const int element = first + u * GROUP;
    if (element < count) tile[element + LINE_OF(element) * (stride - width)] = elements[u];
  }
}
barrier(CLK_LOCAL_MEM_FENCE);

for (long output = first_output + id; output < end_output; output += GROUP) {
  const int own_line = output - first_line;
  const long x_first = x_start(item) + output * x_step;
  T sum = 0;
#pragma unroll
  for (int form = FIRST_FORM; form <= LAST_FORM; ++form) {
    // Terms count from the output. A mirrored matrix leaves its diagonal for later.
    const int back = form ? before : after, ahead = form ? after : before;
    const int begin = MIRRORED && back == 0 ? 1 : -min((long)back, output);
    const int last = min(MIRRORED && ahead == 0 ? -1L : (long)ahead, terms - 1 - output);
    const bool conjugated = (conjugated_forms >> form) & 1;
#pragma unroll 4
    for (int t = begin; t <= last; ++t) {
      const T element = tile[own_line * stride + before + t * (form ? 1 : stride - 1)];
      sum = multiply_add(conjugate_if(conjugated, element), x_load(x_first + t * x_step), sum);
    }
  }
#if MIRRORED
  const T diagonal = made_real_if(conjugated_forms != 0, tile[own_line * stride + before]);
  sum = multiply_add(diagonal, x_load(x_first), sum);
#endif
  const long y_index = y_start(item) + output * y_step;
  sum = weigh(alpha_of(item), sum);
  if (!equals(beta_of(item), 0)) sum += scale(beta_of(item), y_load(y_index));
  y_store(y_index, sum);
}
