// The setting that says which calls a drop-in gives to the daemon.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace kiln::dropin {

enum class Offload : uint8_t { kAuto, kAll, kNone };

// Throws std::invalid_argument.
inline Offload ReadOffload() {
  const char* setting = std::getenv("KILN_OFFLOAD");
  const std::string text = setting == nullptr ? "" : setting;
  if (text.empty() || text == "auto") return Offload::kAuto;
  if (text == "all") return Offload::kAll;
  if (text == "none") return Offload::kNone;
  throw std::invalid_argument("KILN_OFFLOAD must be auto, all or none, not '" + text + "'");
}

}  // namespace kiln::dropin
