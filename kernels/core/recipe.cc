#include "kernels/core/recipe.h"

#include <algorithm>

#include "kernels/core/types.h"

namespace kiln {

int64_t Grid::Groups(int64_t items) const {
  const int64_t units = work_per_item == 0 ? 1 : CeilDiv(items * work_per_item, work_per_unit);
  return std::min(max_groups, units * groups_per_unit + extra_groups);
}

}  // namespace kiln
