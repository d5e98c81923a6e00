/* Scales the part of a row, and of a column, that starts at one element of a column-major matrix.
 * Indices count from 0, as in C, or from 1, as in Fortran, if the argument is 1. */
#include "check.h"

enum { ROWS = 6, COLUMNS = 5 };

static int base;

static int at(int row, int column) { return (column - base) * ROWS + (row - base); }

static void scale_from(kilnHandle_t handle, float* matrix, int row, int column) {
  const float along_row = 16, along_column = 12;
  float* corner = &matrix[at(row, column)];
  check(kilnSscal(handle, COLUMNS + base - column, &along_row, corner, ROWS));
  check(kilnSscal(handle, ROWS + base - row, &along_column, corner, 1));
}

int main(int argc, char** argv) {
  base = argc > 1 && argv[1][0] == '1';
  float host[ROWS * COLUMNS];
  for (int i = 0; i < ROWS * COLUMNS; ++i) host[i] = (float)(i + 1);

  kilnHandle_t handle;
  float* matrix;
  check(kilnCreate(&handle));
  check(kilnMalloc((void**)&matrix, sizeof host));
  check(kilnSetMatrix(ROWS, COLUMNS, sizeof *host, host, ROWS, matrix, ROWS));
  /* The second row and the third column. */
  scale_from(handle, matrix, base + 1, base + 2);
  check(kilnGetMatrix(ROWS, COLUMNS, sizeof *host, matrix, ROWS, host, ROWS));
  check(kilnFree(matrix));
  check(kilnDestroy(handle));

  for (int row = base; row < ROWS + base; ++row) {
    for (int column = base; column < COLUMNS + base; ++column)
      printf("%6.0f", host[at(row, column)]);
    printf("\n");
  }
  return EXIT_SUCCESS;
}
