// One parser for each family of cases. Each declines a head that is not its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cases/case.h"
#include "client/cases/words.h"

namespace kiln {

struct Spelling {
  std::string head;
  std::vector<int64_t> sizes;
  std::optional<int64_t> batch;
  Words words;
};

std::optional<Case> ParseTransformCase(Spelling& spelling, int64_t input_bytes);
std::optional<Case> ParseBlasCase(Spelling& spelling);

}  // namespace kiln
