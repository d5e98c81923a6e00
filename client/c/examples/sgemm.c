/* c = 2 a b + 3 c, for a 2 x 3 and a 3 x 2 matrix. */
#include "check.h"

int main(void) {
  const float factors[6] = {1, 2, 3, 4, 5, 6};
  const float alpha = 2, beta = 3;
  float result[4] = {1, 2, 3, 4};

  kilnHandle_t handle;
  float* a;
  check(kilnCreate(&handle));
  /* One allocation holds all three. */
  check(kilnMalloc((void**)&a, 16 * sizeof(float)));
  float* b = a + 6;
  float* c = b + 6;
  check(kilnSetMatrix(2, 3, sizeof(float), factors, 2, a, 2));
  check(kilnSetMatrix(3, 2, sizeof(float), factors, 3, b, 3));
  check(kilnSetVector(4, sizeof(float), result, 1, c, 1));
  check(kilnSgemm(handle, KILN_OP_N, KILN_OP_N, 2, 2, 3, &alpha, a, 2, b, 3, &beta, c, 2));
  check(kilnGetVector(4, sizeof(float), c, 1, result, 1));
  check(kilnFree(a));
  check(kilnDestroy(handle));

  printf("%g %g %g %g\n", result[0], result[1], result[2], result[3]);
  return EXIT_SUCCESS;
}
