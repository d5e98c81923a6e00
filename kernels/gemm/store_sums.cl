// Stores a work-item's SUM_ROWS x SUM_COLUMNS sums. SUM(i, j) belongs to the element
// (first_row + ROW_STEP(i), first_column + COLUMN_STEP(j)) of `item`'s c, and both steps ascend.
{
#ifndef ROLL_STORES
#define EACH_SUM_ROW _Pragma("unroll") for (int i = 0; i < SUM_ROWS; ++i)
#define EACH_SUM_COLUMN _Pragma("unroll") for (int j = 0; j < SUM_COLUMNS; ++j)
#else
#define EACH_SUM_ROW for (int i = 0; i < min(SUM_ROWS, m - first_row); ++i)
#define EACH_SUM_COLUMN for (int j = 0; j < min(SUM_COLUMNS, n - first_column); ++j)
#endif
  // Diagonals count from the work-item's first element, and are clamped to fit an int.
#define NEAR_DIAGONAL(d) (int)clamp((d) - (first_column - first_row), -4096L, 4096L)
  const int lowest = NEAR_DIAGONAL(c_low), highest = NEAR_DIAGONAL(c_high);
  const int real_one = NEAR_DIAGONAL(real_diagonal);
  const int rows_left = m - first_row, columns_left = n - first_column;
#define DIAGONAL(i, j) (COLUMN_STEP(j) - ROW_STEP(i))
#define IS_STORED(i, j)                                        \
  (ROW_STEP(i) < rows_left && COLUMN_STEP(j) < columns_left && \
   (!HAS_TRIANGLE || (DIAGONAL(i, j) >= lowest && DIAGONAL(i, j) <= highest)))
  const long origin =
      C_START(item) + part * part_stride + first_row * c_row_stride + first_column * C_STEP;
#define AT(i, j) (origin + ROW_STEP(i) * c_row_stride + COLUMN_STEP(j) * C_STEP)

  // All loads come before the first store, so that they overlap.
  value totals[SUM_ROWS][SUM_COLUMNS];
  EACH_SUM_ROW EACH_SUM_COLUMN totals[i][j] = MUL(alpha, SUM(i, j));
#if IS_COMPLEX
  if (beta.x != 0 || beta.y != 0) {
    EACH_SUM_ROW EACH_SUM_COLUMN {
      value old = IS_STORED(i, j) ? C_LOAD(AT(i, j)) : (value)0;
      if (HAS_TRIANGLE && DIAGONAL(i, j) == real_one) old.y = 0;
      totals[i][j] = MAD(beta, old, totals[i][j]);
    }
  }
#else
  if (beta != 0) {
    EACH_SUM_ROW EACH_SUM_COLUMN totals[i][j] += beta * (IS_STORED(i, j) ? C_LOAD(AT(i, j)) : 0);
  }
#endif
#define RESULT(i, j) EPILOGUE(totals[i][j], first_row + ROW_STEP(i), first_column + COLUMN_STEP(j))

#ifdef C_STORE_PAIR
  if (ROW_STEP(SUM_ROWS - 1) < rows_left && COLUMN_STEP(SUM_COLUMNS - 1) < columns_left &&
      (!HAS_TRIANGLE ||
       (DIAGONAL(SUM_ROWS - 1, 0) > lowest && DIAGONAL(0, SUM_COLUMNS - 1) < highest))) {
    EACH_SUM_ROW EACH_SUM_COLUMN {
      if (j % 2 == 1) C_STORE_PAIR(AT(i, j - 1), RESULT(i, j - 1), RESULT(i, j));
    }
  } else
#endif
  {
    EACH_SUM_ROW EACH_SUM_COLUMN {
      if (IS_STORED(i, j)) {
        result element = RESULT(i, j);
#if IS_RESULT_COMPLEX
        if (HAS_TRIANGLE && DIAGONAL(i, j) == real_one) element.y = 0;
#endif
        C_STORE(AT(i, j), element)
      }
    }
  }
}
