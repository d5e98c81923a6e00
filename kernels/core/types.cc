#include "kernels/core/types.h"

#include <array>

namespace kiln {

std::string_view NameOf(Type type) {
  constexpr std::array kNames = {"f32", "f64", "c64", "c128", "f16", "c32", "bf16", "i64"};
  return kNames.at(static_cast<size_t>(type));
}

}  // namespace kiln
