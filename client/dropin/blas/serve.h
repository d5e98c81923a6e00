// Decides where a call runs.
#pragma once

#include "client/dropin/blas/next.h"
#include "client/routines/arguments.h"

namespace kiln::dropin {

// Runs the call on the daemon, or reports its illegal argument. Returns false, with all operands
// unchanged, to leave it to the next BLAS, which then exists.
bool Serve(const routines::Arguments& arguments, Symbol& symbol) noexcept;

}  // namespace kiln::dropin
