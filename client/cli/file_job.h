// A job whose result goes to a file.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "client/cli/commands.h"

namespace kiln::cli {

using Shape = std::vector<int64_t>;

struct FileJob {
  Problem problem;
  std::vector<ArrayRef> inputs;
  // The axes that count the batch. They lead the output's.
  Shape batch_shape;
  // Unset: the shape that the daemon gives for one item.
  std::optional<Shape> item_shape;
};

void RunToFile(const Client& client, const FileOptions& files, FileJob job);

int64_t CountOf(std::span<const int64_t> shape);

// The element type with the given precision and domain.
constexpr Type TypeOf(bool is_double, bool is_complex) {
  if (is_complex) return is_double ? Type::kC128 : Type::kC64;
  return is_double ? Type::kF64 : Type::kF32;
}
constexpr bool HoldsDoubles(Type type) { return type == Type::kF64 || type == Type::kC128; }
// The narrowest type of 32-bit or 64-bit parts that holds both.
constexpr Type CommonType(Type a, Type b) {
  return TypeOf(HoldsDoubles(a) || HoldsDoubles(b), IsComplex(a) || IsComplex(b));
}

}  // namespace kiln::cli
