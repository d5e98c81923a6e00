// The lines of a text file, as any editor saves it.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <cerrno>
#include <istream>
#include <string>
#include <system_error>
#include <vector>

namespace kiln::auth {

// Without a byte order mark or line ends. Call it right after the file is opened.
inline absl::StatusOr<std::vector<std::string>> ReadLines(std::istream& file) {
  std::string text;
  for (char byte = 0; file.get(byte); text += byte) {
    if (byte == '\0') return absl::InvalidArgumentError("it is not UTF-8 text");
  }
  if (!file.eof()) return absl::InvalidArgumentError(std::generic_category().message(errno));
  return std::vector<std::string>(
      absl::StrSplit(absl::StrReplaceAll(absl::StripPrefix(text, "\xef\xbb\xbf"), {{"\r\n", "\n"}}),
                     absl::ByAnyChar("\r\n")));
}

}  // namespace kiln::auth
