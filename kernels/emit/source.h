// An indenting writer of OpenCL C.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace kiln::emit {

class Source {
 public:
  // Each line of `text` at the current indentation.
  void Text(std::string_view text);

  template <typename... Args>
  void Line(fmt::format_string<Args...> line, Args&&... args) {
    Text(fmt::format(line, std::forward<Args>(args)...));
  }

  // Writes "head {" and indents until Close.
  template <typename... Args>
  void Open(fmt::format_string<Args...> head, Args&&... args) {
    OpenBlock(fmt::format(head, std::forward<Args>(args)...));
  }
  void Else();
  void Close();

  const std::string& text() const { return text_; }

 private:
  void OpenBlock(std::string_view head);

  std::string text_;
  int depth_ = 0;
};

}  // namespace kiln::emit
