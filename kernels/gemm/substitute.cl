// Forward substitution with a lower triangle of at most ROWS rows. A work-group keeps COLUMNS
// right-hand sides in registers, and goes down them BLOCK rows at a time: one work-item for each
// column solves the diagonal block, and then all subtract that block's share from the rows below.
#define THREADS_M (THREADS / THREADS_N)
#define OWN_ROWS (ROWS / THREADS_M)
#define OWN_COLUMNS (COLUMNS / THREADS_N)
#define PANEL_LOADS ((ROWS * BLOCK + THREADS - 1) / THREADS)
#define EACH_OWN_ROW _Pragma("unroll") for (int i = 0; i < OWN_ROWS; ++i)
#define EACH_OWN_COLUMN _Pragma("unroll") for (int j = 0; j < OWN_COLUMNS; ++j)
// BLOCK columns of a, negated.
local value panel[BLOCK][ROWS + 2] __attribute__((aligned(16)));
local value unknowns[BLOCK][COLUMNS + 2] __attribute__((aligned(16)));
// 1 / a[i][i] = inverses[i] * scales[i], where neither factor overflows.
local value inverses[ROWS];
local real scales[ROWS];

const int thread = get_local_id(0);
const uint groups_per_item = (n + COLUMNS - 1) / COLUMNS;
const uint item = (uint)get_group_id(0) / groups_per_item;
const long left = (long)((uint)get_group_id(0) % groups_per_item) * COLUMNS;
const int columns = min((long)COLUMNS, n - left);
const long a_start = A_START(item), b_start = B_START(item) + B_INDEX(0, left);
const int own_row = thread % THREADS_M, own_column = thread / THREADS_M * OWN_COLUMNS;

// Neighbouring work-items load a panel along whichever axis is closer in memory.
const bool by_rows = abs(a_column_stride) < abs(a_row_stride);
const int2 first = by_rows ? (int2)(thread / BLOCK, thread % BLOCK) : (int2)(thread % ROWS, thread / ROWS);
const int2 step = by_rows ? (int2)(THREADS / BLOCK, 0) : (int2)(0, THREADS / ROWS);
value next[PANEL_LOADS];
#define LOAD_PANEL(top)                                                                \
  _Pragma("unroll") for (int e = 0; e < PANEL_LOADS; ++e) {                            \
    const int2 at = first + e * step + (int2)(0, top);                                 \
    next[e] = at.x < m && at.y < at.x ? A_LOAD(a_start + A_INDEX(at.x, at.y)) : (value)0; \
  }
LOAD_PANEL(0)

value sums[OWN_ROWS][OWN_COLUMNS];
EACH_OWN_ROW EACH_OWN_COLUMN {
  const int row = own_row + i * THREADS_M, column = own_column + j;
  sums[i][j] = row < m && column < columns ? B_LOAD(b_start + B_INDEX(row, column)) : (value)0;
}
if (thread < ROWS) {
  const bool is_one = has_unit_diagonal || thread >= m;
  const value diagonal = is_one ? ONE : A_LOAD(a_start + A_INDEX(thread, thread));
  scales[thread] = scale_for_inverse(diagonal);
  inverses[thread] = inverse(diagonal * scale_for_inverse(diagonal));
}
if (!IS_ONE(alpha)) EACH_OWN_ROW EACH_OWN_COLUMN sums[i][j] = MUL(alpha, sums[i][j]);

for (int top = 0; top < m; top += BLOCK) {
#pragma unroll
  for (int e = 0; e < PANEL_LOADS; ++e) {
    const int2 at = first + e * step;
    if (at.x < ROWS && at.y < BLOCK) panel[at.y][at.x] = -CONJUGATE_IF(a_sign, next[e]);
  }
  EACH_OWN_ROW {
    const uint row = own_row + i * THREADS_M - top;
    if (row < BLOCK) EACH_OWN_COLUMN unknowns[row][own_column + j] = sums[i][j];
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (ROWS > BLOCK) LOAD_PANEL(top + BLOCK)

  if (thread < COLUMNS) {
    value x[BLOCK];
#pragma unroll
    for (int i = 0; i < BLOCK; ++i) x[i] = unknowns[i][thread];
#pragma unroll
    for (int p = 0; p < BLOCK; ++p) {
      x[p] = MUL(x[p], CONJUGATE_IF(a_sign, inverses[top + p])) * scales[top + p];
#pragma unroll
      for (int i = 0; i < BLOCK; ++i) {
        if (i > p) x[i] = MAD(panel[p][top + i], x[p], x[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < BLOCK; ++i) unknowns[i][thread] = x[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int e = thread; e < BLOCK * COLUMNS; e += THREADS) {
    const bool b_by_rows = abs(b_column_stride) < abs(b_row_stride);
    const int i = b_by_rows ? e / COLUMNS : e % BLOCK, j = b_by_rows ? e % COLUMNS : e / BLOCK;
    if (top + i < m && j < columns) B_STORE(b_start + B_INDEX(top + i, j), unknowns[i][j])
  }
  if (ROWS > BLOCK && top + BLOCK < m) {
#pragma unroll 4
    for (int p = 0; p < BLOCK; ++p) {
      value x[OWN_COLUMNS];
      EACH_OWN_COLUMN x[j] = unknowns[p][own_column + j];
      EACH_OWN_ROW {
        const value factor = panel[p][own_row + i * THREADS_M];
        EACH_OWN_COLUMN sums[i][j] = MAD(factor, x[j], sums[i][j]);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
