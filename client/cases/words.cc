#include "client/cases/words.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <stdexcept>

namespace kiln {

std::vector<int64_t> ParseIntegers(std::string_view text) {
  const std::string whole(text);
  std::vector<int64_t> values;
  for (const auto part : absl::StrSplit(whole, absl::ByAnyChar("x,"))) {
    if (!absl::SimpleAtoi(part, &values.emplace_back())) {
      throw std::invalid_argument("expected integers such as 64 or 64x32, not '" + whole + "'");
    }
  }
  return values;
}

bool Words::Take(std::string_view word) { return std::erase(words_, word) > 0; }

std::optional<std::vector<int64_t>> Words::TakeList(std::string_view prefix) {
  const auto word = std::find_if(words_.begin(), words_.end(),
                                 [&](const std::string& each) { return each.starts_with(prefix); });
  if (word == words_.end()) return std::nullopt;
  std::vector<int64_t> values = ParseIntegers(word->substr(prefix.size()));
  words_.erase(word);
  return values;
}

std::optional<int64_t> Words::TakeInteger(std::string_view prefix) {
  const auto values = TakeList(prefix);
  if (!values) return std::nullopt;
  if (values->size() != 1) {
    throw std::invalid_argument("expected one integer after '" + std::string(prefix) + "'");
  }
  return values->front();
}

std::vector<Words> Words::TakeClauses(std::string_view separator) {
  const auto first = std::find(words_.begin(), words_.end(), separator);
  std::vector<Words> clauses;
  for (auto word = first; word != words_.end(); ++word) {
    if (*word == separator) {
      clauses.emplace_back(std::vector<std::string>());
    } else {
      clauses.back().words_.push_back(*word);
    }
  }
  words_.erase(first, words_.end());
  return clauses;
}

void Words::RequireNoneLeft() const {
  if (!words_.empty()) {
    throw std::invalid_argument("'" + words_.front() + "' is unknown or does not apply here");
  }
}

}  // namespace kiln
