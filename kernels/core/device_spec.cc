#include "kernels/core/device_spec.h"

#include <array>

namespace kiln {

std::string_view NameOf(Family family) {
  constexpr std::array kNames = {"cpu", "gpu", "hopper"};
  return kNames.at(static_cast<size_t>(family));
}

std::string_view NameOf(Capability capability) {
  constexpr std::array kNames = {"large-local", "ptx", "mma", "bulk-copy", "wgmma", "tensor-map"};
  return kNames.at(static_cast<size_t>(capability));
}

}  // namespace kiln
