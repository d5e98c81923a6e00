// The lines of a text file, as any editor saves it.
#pragma once

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <istream>
#include <string>
#include <vector>

namespace kiln::auth {

// Without a byte order mark or line ends. If all was read, `file.eof()` is then true.
inline std::vector<std::string> ReadLines(std::istream& file) {
  std::string text;
  for (char byte = 0; file.get(byte);) text += byte;
  return absl::StrSplit(
      absl::StrReplaceAll(absl::StripPrefix(text, "\xef\xbb\xbf"), {{"\r\n", "\n"}}),
      absl::ByAnyChar("\r\n"));
}

}  // namespace kiln::auth
