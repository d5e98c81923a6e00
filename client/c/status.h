// Exceptions inside the C API, and status codes at its border.
#pragma once

#include <string>

#include "kiln/client.h"
#include "kiln/kiln.h"

namespace kiln::c {

// The process's one connection.
const Client& Connection();

// Throws Code::kInvalidArgument, as "parameter: reason", unless the condition holds.
void Require(bool condition, const char* parameter, const char* reason);

template <typename T>
T& Deref(T* pointer, const char* parameter) {
  Require(pointer != nullptr, parameter, "must not be null");
  return *pointer;
}

// The status of the exception in flight, whose message it keeps for kilnGetLastMessage.
kilnStatus_t CurrentFailure() noexcept;

template <typename Action>
kilnStatus_t Guard(const Action& action) noexcept {
  try {
    action();
    return KILN_STATUS_SUCCESS;
  } catch (...) {
    return CurrentFailure();
  }
}

}  // namespace kiln::c
