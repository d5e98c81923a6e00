/* The spectrum of four real samples. */
#include "check.h"

int main(void) {
  const float samples[4] = {1, 2, 3, 5};
  kilnfftComplex bins[3];

  kilnfftHandle plan;
  float* data;
  check(kilnfftPlan1d(&plan, 4, KILNFFT_R2C, 1));
  /* In place, so with room for the bins. */
  check(kilnMalloc((void**)&data, sizeof bins));
  check(kilnMemcpy(data, samples, sizeof samples, kilnMemcpyHostToDevice));
  check(kilnfftExecR2C(plan, data, (kilnfftComplex*)data));
  check(kilnMemcpy(bins, data, sizeof bins, kilnMemcpyDeviceToHost));
  check(kilnFree(data));
  check(kilnfftDestroy(plan));

  /* Adding 0 turns a negative zero into a plain one. */
  for (int bin = 0; bin < 3; ++bin) printf("%g%+gi\n", bins[bin].x, bins[bin].y + 0.0);
  return EXIT_SUCCESS;
}
