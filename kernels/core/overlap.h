// Whether strided arrays share memory. Blocks of one matrix interleave without sharing any.
#pragma once

#include <cstdint>

#include "kernels/core/layout.h"

namespace kiln {

// The question is hard in general, so each test spends steps from a budget. With none left it
// answers true.
class OverlapTest {
 public:
  explicit OverlapTest(int64_t steps = int64_t{1} << 22) : steps_left_(steps) {}

  // Whether two indices of the layout reach one element.
  bool MayOverlapItself(const Layout& layout);
  // The layouts count bytes, and their elements have the given sizes. `b` is moved by `shift`.
  bool MayOverlap(const Layout& a, int64_t a_size, const Layout& b, int64_t b_size, int64_t shift);

 private:
  int64_t steps_left_;
};

}  // namespace kiln
