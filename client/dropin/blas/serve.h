// Decides where a call runs.
#pragma once

#include "client/dropin/blas/link.h"
#include "client/dropin/blas/next.h"
#include "client/routines/arguments.h"

namespace kiln::dropin {

// Runs the call on the daemon, or reports its illegal argument. Returns false, with all operands
// unchanged, to leave it to the next BLAS, which then exists, and may then have started the
// stopwatch.
bool Serve(const routines::Arguments& arguments, Symbol& symbol, HostStopwatch& stopwatch) noexcept;

}  // namespace kiln::dropin
