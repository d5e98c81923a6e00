// A work-group solves the steps from `first` to `end` of one item, GROUP at a time and one for each
// work-item. Step s is row s, or row n - 1 - s of an upper triangle. The steps before `known` are
// already taken off.
#define ROW(step) (forward ? (step) : n - 1 - (step))
#define INDEX(step) (a_first + (by_rows ? ROW(step) : a_line(ROW(step))))
#define STORED(step) a_load(INDEX(step))
#define NEEDS(other) ((uint)(id - 1 - (other)) < needed)
local T solved[GROUP];
const int id = get_local_id(0);
const long item = get_group_id(0);
const long x_first = x_start(item);

for (long start = first; start < end; start += GROUP) {
  const int size = min(end - start, (long)GROUP);
  const long step = start + min(id, size - 1), row = ROW(step);
  const long a_first = a_start(item) + (by_rows ? a_line(row) : row);
  const uint needed = id < size ? min(reach, (long)id) : 0;
  long a_index = INDEX(start), a_step = INDEX(start + 1) - a_index;
  const long bend = by_rows ? 0 : a_line(2L) - 2 * a_line(1L);
  // Each step waits for the one before, so all else is done ahead: loads, and the slow division.
  T next[AHEAD];
#pragma unroll
  for (int u = 0; u < AHEAD; ++u, a_index += a_step, a_step += bend) {
    next[u] = NEEDS(u) ? a_load(a_index) : (T)0;
  }
  const T pivot = unit_diagonal ? from_real(1) : conjugate_if(conjugated, STORED(step));
  T value = id < size ? x_load(x_first + row * x_step) : (T)0;
#pragma unroll 4
  for (long other = max(known, step - reach); other < start; ++other) {
    value = multiply_add(-conjugate_if(conjugated, STORED(other)), x_load(x_first + ROW(other) * x_step), value);
  }
  const T inverse = divide(from_real(1), pivot);

  for (int base = 0; base < size; base += AHEAD) {
    T elements[AHEAD];
#pragma unroll
    for (int u = 0; u < AHEAD; ++u, a_index += a_step, a_step += bend) {
      elements[u] = next[u];
      next[u] = NEEDS(base + AHEAD + u) ? a_load(a_index) : (T)0;
    }
#pragma unroll
    for (int u = 0; u < AHEAD; ++u) {
      if (id == base + u) {
        if (!unit_diagonal) value = quotient(value, pivot, inverse);
        solved[id] = value;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      if (NEEDS(base + u)) value = multiply_add(-conjugate_if(conjugated, elements[u]), solved[base + u], value);
    }
  }
  if (id < size) {
    x_store(x_first + row * x_step, value);
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
