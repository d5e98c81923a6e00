// Adds up the partial sums of each element of c, in a fixed order. LANES work-items share one.
#define ELEMENTS (THREADS / LANES)
const int lane = get_local_id(0) / ELEMENTS;
const uint groups_per_item = (m * n + ELEMENTS - 1) / ELEMENTS;
const uint item = (uint)get_group_id(0) / groups_per_item;
const uint index = (uint)get_group_id(0) % groups_per_item * ELEMENTS + get_local_id(0) % ELEMENTS;
const int first_row = index / n, first_column = index % n, part = 0;

value sum = 0;
if (first_row < m && first_column - first_row >= c_low && first_column - first_row <= c_high) {
  global const value* terms = partial_sums + (long)item * parts * m * n + index;
#pragma unroll LOADS_IN_FLIGHT
  for (int p = lane; p < parts; p += LANES) sum += terms[(long)p * m * n];
}
#if LANES > 1
local value lane_sums[THREADS];
lane_sums[get_local_id(0)] = sum;
barrier(CLK_LOCAL_MEM_FENCE);
if (lane > 0) return;
for (int other = 1; other < LANES; ++other) sum += lane_sums[get_local_id(0) + other * ELEMENTS];
#endif

#define SUM_ROWS 1
#define SUM_COLUMNS 1
#define ROW_STEP(i) 0
#define COLUMN_STEP(j) 0
#define SUM(i, j) sum
#include "store_sums.cl"
