// Values as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kiln/array.h"

namespace kiln::cli {

// "512 B", "1.5 GiB".
std::string BytesText(int64_t bytes);
// "f32", "c64".
std::string TypeText(Type type);
// With control characters escaped, so that a name cannot steer the terminal.
std::string Printable(std::string_view text);

}  // namespace kiln::cli
