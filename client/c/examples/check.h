/* Ends an example with the cause of a failed call. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "kiln/kiln.h"

static inline void check(kilnStatus_t status) {
  if (status == KILN_STATUS_SUCCESS) return;
  fprintf(stderr, "%s: %s\n", kilnGetStatusName(status), kilnGetLastMessage());
  exit(EXIT_FAILURE);
}
