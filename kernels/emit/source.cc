#include "kernels/emit/source.h"

#include <algorithm>

namespace kiln::emit {

void Source::Text(std::string_view text) {
  do {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!line.empty()) text_.append(2 * static_cast<size_t>(depth_), ' ').append(line);
    text_ += '\n';
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  } while (!text.empty());
}

void Source::OpenBlock(std::string_view head) {
  Line("{}{}{{", head, head.empty() ? "" : " ");
  ++depth_;
}

void Source::Else() {
  --depth_;
  OpenBlock("} else");
}

void Source::Close() {
  --depth_;
  Text("}");
}

}  // namespace kiln::emit
