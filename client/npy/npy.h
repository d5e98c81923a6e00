// NumPy's .npy format, on bytes in memory. Bad input throws std::invalid_argument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kiln/array.h"

namespace kiln {

// An array as it lies in a file.
struct NpyView {
  // NumPy's letter: b(ool), i, u, f or c.
  char kind = 'f';
  int item_bytes = 4;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<int64_t> shape;
  std::span<const std::byte> data;
};

// The view points into `file`.
NpyView ParseNpy(std::span<const std::byte> file);

// The view's own type, or f64 for integers.
Type NaturalType(const NpyView& view);

// Whether the data already is what ToDense would make of it.
bool IsDense(const NpyView& view, Type type);

// The elements as `type`, in this machine's byte order, with the last axis fastest.
std::vector<std::byte> ToDense(const NpyView& view, Type type);

// What precedes the dense data of an array in its file.
std::string NpyHeader(Type type, std::span<const int64_t> shape);

}  // namespace kiln
