// A BLAS call of the C API, turned into jobs.
#pragma once

#include <atomic>
#include <optional>

#include "client/c/status.h"
#include "client/routines/arguments.h"

struct kilnContext {
  std::atomic<kilnPointerMode_t> pointer_mode = KILN_POINTER_MODE_HOST;
  std::atomic<kilnMath_t> math = KILN_DEFAULT_MATH;
};

namespace kiln::c {

// Throws for a null handle.
kilnContext& ContextOf(kilnHandle_t handle);

struct Call : routines::Arguments {
  using Arguments::Arguments;

  int batch = 1;
  // The stride of each array, if the batch is strided.
  std::array<std::optional<int64_t>, 3> strides;
  // Each array is a list of pointers.
  bool listed = false;
  // Where a reduction's result goes.
  void* result = nullptr;
};

kilnStatus_t Run(kilnHandle_t handle, Call& call);

}  // namespace kiln::c
