#include "client/cli/text.h"

#include <fmt/format.h>

#include <array>

namespace kiln::cli {

std::string BytesText(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::string TypeText(Type type) {
  if (type == Type::kBF16) return "bf16";
  if (type == Type::kI64) return "i64";
  return fmt::format("{}{}", IsComplex(type) ? 'c' : 'f', 8 * SizeOf(type));
}

std::string Printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace kiln::cli
