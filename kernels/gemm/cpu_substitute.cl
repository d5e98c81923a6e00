// Forward substitution with a lower triangle of at most ROWS rows. One work-item takes COLUMNS
// right-hand sides, and its inner loops run across them.
const uint groups_per_item = (n + COLUMNS - 1) / COLUMNS;
const uint item = (uint)get_group_id(0) / groups_per_item;
const long left = (long)((uint)get_group_id(0) % groups_per_item) * COLUMNS;
const int columns = min((long)COLUMNS, n - left);
const long a_start = A_START(item), b_start = B_START(item) + B_INDEX(0, left);

value unknowns[ROWS][COLUMNS];
for (int i = 0; i < m; ++i) {
  value x[COLUMNS];
  for (int j = 0; j < COLUMNS; ++j) {
    x[j] = B_LOAD(b_start + B_INDEX(i, min(j, columns - 1)));
    if (!IS_ONE(alpha)) x[j] = MUL(alpha, x[j]);
  }
  for (int p = 0; p < i; ++p) {
    const value factor = -CONJUGATE_IF(a_sign, A_LOAD(a_start + A_INDEX(i, p)));
#pragma unroll
    for (int j = 0; j < COLUMNS; ++j) x[j] = MAD(factor, unknowns[p][j], x[j]);
  }
  if (!has_unit_diagonal) {
    const value diagonal = CONJUGATE_IF(a_sign, A_LOAD(a_start + A_INDEX(i, i)));
    const real scale = scale_for_inverse(diagonal);
    const value factor = inverse(diagonal * scale);
    for (int j = 0; j < COLUMNS; ++j) x[j] = MUL(x[j], factor) * scale;
  }
  for (int j = 0; j < COLUMNS; ++j) unknowns[i][j] = x[j];
  for (int j = 0; j < columns; ++j) B_STORE(b_start + B_INDEX(i, j), x[j])
}
