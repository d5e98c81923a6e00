// Stores a work-item's SUM_ROWS x SUM_COLUMNS sums. SUM(i, j) belongs to the element
// (first_row + ROW_STEP(i), first_column + COLUMN_STEP(j)) of `item`'s c, and for pairs both steps ascend.
{
#ifndef ROLL_STORES
  // The columns go in pieces, for which the registers suffice.
#define MOST_COLUMNS ((IS_COMPLEX ? 16 : 32) / (SUM_ROWS > 2 ? SUM_ROWS : 4))
#define PIECE (SUM_COLUMNS < MOST_COLUMNS ? SUM_COLUMNS : MOST_COLUMNS)
#define EACH_OF_PIECE UNROLLED(i, SUM_ROWS) UNROLLED(j, PIECE)
#else
#define PIECE SUM_COLUMNS
#define EACH_OF_PIECE \
  for (int i = 0; i < min(SUM_ROWS, rows_left); ++i) for (int j = 0; j < min(PIECE, columns_left); ++j)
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
#define AT(i, j) (ROW_STEP(i) * c_row_stride + COLUMN_STEP(j) * C_STEP)
#define J (piece * PIECE + j)
#define RESULT(i, j) \
  EPILOGUE(totals[i][j], first_row + ROW_STEP(i), first_column + COLUMN_STEP(piece * PIECE + j))

  C_FIND(origin)
  UNROLLED(piece, SUM_COLUMNS / PIECE) {
    C_START_THERE
    // A piece's loads come before its first store, so that they overlap.
    value totals[SUM_ROWS][PIECE];
    EACH_OF_PIECE totals[i][j] = MUL(alpha, SUM(i, J));
#if IS_COMPLEX
    if (beta.x != 0 || beta.y != 0) {
      EACH_OF_PIECE {
        value old = IS_STORED(i, J) ? C_LOAD(AT(i, J)) : (value)0;
        if (HAS_TRIANGLE && DIAGONAL(i, J) == real_one) old.y = 0;
        totals[i][j] = MAD(beta, old, totals[i][j]);
      }
    }
#else
    if (beta != 0) EACH_OF_PIECE totals[i][j] += beta * (IS_STORED(i, J) ? C_LOAD(AT(i, J)) : 0);
#endif

#ifdef C_STORE_PAIR
    const int last = piece * PIECE + PIECE - 1;
    if (ROW_STEP(SUM_ROWS - 1) < rows_left && COLUMN_STEP(last) < columns_left &&
        (!HAS_TRIANGLE || (DIAGONAL(SUM_ROWS - 1, piece * PIECE) > lowest && DIAGONAL(0, last) < highest))) {
      EACH_OF_PIECE {
        if (j % 2 == 1) C_STORE_PAIR(AT(i, J - 1), RESULT(i, j - 1), RESULT(i, j));
      }
      continue;
    }
#endif
    EACH_OF_PIECE {
      if (IS_STORED(i, J)) {
        result element = RESULT(i, j);
#if IS_RESULT_COMPLEX
        if (HAS_TRIANGLE && DIAGONAL(i, J) == real_one) element.y = 0;
#endif
        C_STORE(AT(i, J), element)
      }
    }
  }
}
