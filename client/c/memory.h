// Device pointers. Each allocation reserves a range of addresses with nothing behind them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/c/status.h"

namespace kiln::c {

struct Location {
  // Empty for a pointer that is not to device memory.
  Buffer buffer;
  int64_t byte = 0;
  int device = 0;
};

Location Locate(const void* pointer);

// An operand that starts at a device pointer, or none for a null pointer.
ArrayRef OperandAt(const void* pointer, Type type, const char* parameter);

// Either side may be in host or device memory.
void Copy(void* to, const void* from, size_t bytes);

template <typename T>
T Fetch(const T* from) {
  T value;
  Copy(&value, from, sizeof value);
  return value;
}
template <typename T>
void Put(T* to, const T& value) {
  Copy(to, &value, sizeof value);
}

}  // namespace kiln::c
