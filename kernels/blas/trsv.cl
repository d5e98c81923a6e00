// A work-group solves the steps from `first` to `end` of one item, BLOCK at a time. Step s is row s,
// or row n - 1 - s of an upper triangle. The steps before `known` are already taken off.
#define LANES (GROUP / BLOCK)
#define ROW(step) (forward ? (step) : n - 1 - (step))
#define ELEMENT(row, column) \
  conjugate_if(conjugated, a_load(a_first + (by_rows ? a_line(row) + (column) : a_line(column) + (row))))
local T block[BLOCK][BLOCK + 1];
local T sums[LANES][BLOCK];
local T solved[BLOCK];
const int id = get_local_id(0);
// Neighbouring work-items read neighbouring elements.
const int slot = by_rows ? id / LANES : id % BLOCK, lane = by_rows ? id % LANES : id / BLOCK;
const long item = get_group_id(0);
const long a_first = a_start(item), x_first = x_start(item);

for (long start = first; start < end; start += BLOCK) {
  const int size = min(end - start, (long)BLOCK);
  const long step = start + slot, row = ROW(step);
  T sum = 0;
  if (slot < size) {
    for (int other = lane; other <= slot; other += LANES) {
      if (slot - other > reach || (other == slot && unit_diagonal)) continue;
      block[slot][other] = ELEMENT(row, ROW(start + other));
    }
#pragma unroll 4
    for (long other = max(known, step - reach) + lane; other < start; other += LANES) {
      sum = multiply_add(ELEMENT(row, ROW(other)), x_load(x_first + ROW(other) * x_step), sum);
    }
  }
  sums[lane][slot] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);

  T value = 0;
  if (id < size) {
    value = x_load(x_first + ROW(start + id) * x_step);
    for (int other = 0; other < LANES; ++other) value -= sums[other][id];
  }
  for (int pivot = 0; pivot < size; ++pivot) {
    if (id == pivot) {
      // As in the reference, a zero stays one even beside a zero pivot.
      if (!unit_diagonal && !equals(value, 0)) value = divide(value, block[id][id]);
      solved[id] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id > pivot && id < size && id - pivot <= reach) {
      value = multiply_add(-block[id][pivot], solved[pivot], value);
    }
  }
  if (id < size) {
    x_store(x_first + ROW(start + id) * x_step, value);
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
