// Illegal arguments, found and reported as the reference BLAS does.
#pragma once

#include "client/dropin/blas/next.h"
#include "kiln/blas.h"

namespace kiln::dropin {

// The position of the first illegal parameter, counted from 1, or 0 if there is none.
int FirstFault(const Blas& blas, const Symbol& symbol);
// Calls xerbla_ or cblas_xerbla: the program's own, if it has one.
void ReportFault(const Symbol& symbol, int position);

}  // namespace kiln::dropin
