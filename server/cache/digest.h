#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace kiln::cache {

// SHA-256 in hexadecimal. Where one part ends and the next begins is part of the input.
std::string Digest(std::initializer_list<std::string_view> parts);

}  // namespace kiln::cache
