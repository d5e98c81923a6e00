// Writes out every element of a matrix that may be stored as one triangle. A work-group takes a
// square, through local memory, so that reads are coalesced on either side of the diagonal.
local value square[SIDE][SIDE + 1];
const uint squares_across = (columns + SIDE - 1) / SIDE;
const uint squares = (rows + SIDE - 1) / SIDE * squares_across;
const uint item = (uint)get_group_id(0) / squares;
const long top = (long)((uint)get_group_id(0) % squares / squares_across) * SIDE;
const long left = (long)((uint)get_group_id(0) % squares % squares_across) * SIDE;
const long source_start = SOURCE_START(item);

const bool is_mirror_image = left - top < low || left - top > high;
const bool reads_rows = (abs(source_column_stride) <= abs(source_row_stride)) != is_mirror_image;
for (int pass = 0; pass < SIDE * SIDE / THREADS; ++pass) {
  const int e = pass * THREADS + get_local_id(0);
  const int i = reads_rows ? e / SIDE : e % SIDE, j = reads_rows ? e % SIDE : e / SIDE;
  const long row = top + i, column = left + j;
  const bool is_stored = column - row >= low && column - row <= high;
  const bool is_one = has_unit_diagonal && row == column;
  value element = 0;
  if (row < rows && column < columns && (is_stored || is_mirrored) && !is_one) {
    element = SOURCE_LOAD(source_start +
                          (is_stored ? SOURCE_INDEX(row, column) : SOURCE_INDEX(column, row)));
  }
#if IS_COMPLEX
  if (is_one) element.x = 1;
  if (is_hermitian && !is_stored) element.y = -element.y;
  if (is_hermitian && row == column) element.y = 0;
#else
  if (is_one) element = 1;
#endif
  square[i][j] = element;
}
barrier(CLK_LOCAL_MEM_FENCE);
for (int pass = 0; pass < SIDE * SIDE / THREADS; ++pass) {
  const int e = pass * THREADS + get_local_id(0);
  const long row = top + e / SIDE, column = left + e % SIDE;
  if (row < rows && column < columns) {
    COPY_STORE(COPY_START(item) + row * copy_row_stride + column, square[e / SIDE][e % SIDE])
  }
}
