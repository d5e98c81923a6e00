// Writes out the elements of a matrix that may be stored as one triangle. A work-group takes a
// square, through local memory, so that reads are coalesced on either side of the diagonal.
#define PASSES (SIDE * SIDE / THREADS)
// Of the work-item's element in a pass, along the axis that is nearer in memory and along the other.
#define NEAR (thread % SIDE + pass * THREADS % SIDE)
#define FAR (thread / SIDE + pass * THREADS / SIDE)
local value square[SIDE][SIDE + 1];
const uint thread = get_local_id(0);
#ifdef ONLY_UNSPLIT_ITEMS
Verdict verdict = NO_VERDICT;
for (uint turn = get_group_id(0); turn < batch * squares.value; turn += get_num_groups(0)) {
  uint index = turn;
  const uint item = divide(&index, squares);
  if (is_split(&verdict, flags, flags_per_item, item)) continue;
  barrier(CLK_LOCAL_MEM_FENCE);
#define NEXT_SQUARE continue
#else
{
  uint index = get_group_id(0);
  const uint item = divide(&index, squares);
#define NEXT_SQUARE return
#endif
  const long top = (long)divide(&index, squares_across) * SIDE, left = (long)index * SIDE;
  const long lowest = left - top - (SIDE - 1), highest = left - top + (SIDE - 1);
  // No product reads a triangular factor's zeros this far from the diagonal.
  if (!is_mirrored && (highest < low - REACH || lowest > high + REACH)) NEXT_SQUARE;
  const bool is_inside = top + SIDE <= rows && left + SIDE <= columns;

  const bool is_mirror_image = left - top < low || left - top > high;
  const bool reads_rows = (abs(source_column_stride) <= abs(source_row_stride)) != is_mirror_image;
  if (is_inside && left != top && (is_mirrored || !is_mirror_image)) {
    const long start = SOURCE_START(item) + (is_mirror_image ? SOURCE_INDEX(left, top) : SOURCE_INDEX(top, left));
    const long near_stride = reads_rows != is_mirror_image ? source_column_stride : source_row_stride;
    const long far_stride = reads_rows != is_mirror_image ? source_row_stride : source_column_stride;
    const long own = start + thread % SIDE * near_stride + thread / SIDE * far_stride;
#pragma unroll PASSES_AT_ONCE
    for (int pass = 0; pass < PASSES; ++pass) {
      value element = SOURCE_LOAD(own + pass * THREADS % SIDE * near_stride + pass * THREADS / SIDE * far_stride);
#if IS_COMPLEX
      if (is_hermitian && is_mirror_image) element.y = -element.y;
#endif
      square[reads_rows ? FAR : NEAR][reads_rows ? NEAR : FAR] = element;
    }
  } else {
    for (int pass = 0; pass < PASSES; ++pass) {
      const int i = reads_rows ? FAR : NEAR, j = reads_rows ? NEAR : FAR;
      const long row = top + i, column = left + j;
      const bool is_stored = column - row >= low && column - row <= high;
      const bool is_one = has_unit_diagonal && row == column;
      value element = 0;
      if (row < rows && column < columns && (is_stored || is_mirrored) && !is_one) {
        element = SOURCE_LOAD(SOURCE_START(item) + (is_stored ? SOURCE_INDEX(row, column) : SOURCE_INDEX(column, row)));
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
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int rows_left = min(rows - top, (long)SIDE), columns_left = min(columns - left, (long)SIDE);
  const long own = COPY_START(item) + (top + thread / SIDE) * copy_row_stride + left + thread % SIDE;
#pragma unroll PASSES_AT_ONCE
  for (int pass = 0; pass < PASSES; ++pass) {
    if (FAR < rows_left && NEAR < columns_left) {
      COPY_STORE(own + pass * THREADS / SIDE * copy_row_stride + pass * THREADS % SIDE, square[FAR][NEAR])
    }
  }
}
