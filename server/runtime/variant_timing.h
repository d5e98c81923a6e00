#pragma once

#include <string>

namespace kiln::runtime {

// One line of the tuner's progress.
struct VariantTiming {
  std::string choice;
  std::string variant;
  double milliseconds = 0;
  // Why the variant was rejected, if it was.
  std::string fault;
  // Set on one last report for each choice.
  bool winner = false;
  int done = 0;
  int total = 0;
};

}  // namespace kiln::runtime
