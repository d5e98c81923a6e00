// The words of a case after its head and sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

// Reads "64x64x128", or a list with commas. Throws std::invalid_argument.
std::vector<int64_t> ParseIntegers(std::string_view text);

// Each word is taken by whoever understands it, so that what is left over is an error.
class Words {
 public:
  explicit Words(std::vector<std::string> words) : words_(std::move(words)) {}

  bool Take(std::string_view word);
  // The integers that follow `prefix` in a word, as in "axes=0,1".
  std::optional<std::vector<int64_t>> TakeList(std::string_view prefix);
  std::optional<int64_t> TakeInteger(std::string_view prefix);
  // Takes the first `separator` and all that follows, and gives the words after each separator.
  std::vector<Words> TakeClauses(std::string_view separator);
  void RequireNoneLeft() const;

 private:
  std::vector<std::string> words_;
};

}  // namespace kiln
