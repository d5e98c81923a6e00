#include "kernels/core/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/core/limits.h"

namespace kiln {
namespace {

absl::Status ValidateShape(std::span<const int64_t> shape, std::string_view field) {
  if (shape.size() > kMaxRank) {
    return Invalid(field, "rank {} is above the limit of {}", shape.size(), kMaxRank);
  }
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) return Invalid(field, "extent {} is negative", extent);
    // An empty array still needs strides that can be computed.
    if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) ||
        count > kMaxElements) {
      return Invalid(field, "shape [{}] has more than {} elements", fmt::join(shape, ", "),
                     kMaxElements);
    }
  }
  return absl::OkStatus();
}

bool WithinLimit(int64_t value) { return -kMaxElements <= value && value <= kMaxElements; }

}  // namespace

Range Range::Joined(const Range& other) const {
  if (empty()) return other;
  if (other.empty()) return *this;
  return {std::min(begin, other.begin), std::max(end, other.end)};
}

Layout Layout::Dense(std::span<const int64_t> shape) {
  Layout layout{.axes = std::vector<Axis>(shape.size())};
  int64_t stride = 1;
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    layout.axes[axis] = {shape[axis], stride};
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return layout;
}

absl::StatusOr<Layout> Layout::Of(const Array& array, std::span<const int64_t> implied_shape,
                                  std::string_view field) {
  const std::span<const int64_t> shape = array.shape.empty() ? implied_shape : array.shape;
  KILN_RETURN_IF_ERROR(ValidateShape(shape, field));
  Layout layout = Dense(shape);
  if (array.strides.empty()) return layout;
  if (array.strides.size() != shape.size()) {
    return Invalid(field, "{} strides for {} axes", array.strides.size(), shape.size());
  }
  for (int axis = 0; axis < layout.rank(); ++axis) layout.axes[axis].stride = array.strides[axis];
  KILN_RETURN_IF_ERROR(layout.Validate(field));
  return layout;
}

absl::Status Layout::Validate(std::string_view field) const {
  KILN_RETURN_IF_ERROR(ValidateShape(Shape(), field));
  if (!WithinLimit(offset)) return Invalid(field, "offset {} is too large", offset);
  int64_t reach = 0;
  for (const Axis& axis : axes) {
    int64_t span = 0;
    if (!WithinLimit(axis.stride) ||
        __builtin_mul_overflow(std::max<int64_t>(axis.extent - 1, 0), std::abs(axis.stride),
                               &span) ||
        span > kMaxElements - reach) {
      return Invalid(field, "stride {} over {} elements spans more than {} elements", axis.stride,
                     axis.extent, kMaxElements);
    }
    reach += span;
  }
  return absl::OkStatus();
}

std::vector<int64_t> Layout::Shape() const {
  std::vector<int64_t> shape;
  shape.reserve(axes.size());
  for (const Axis& axis : axes) shape.push_back(axis.extent);
  return shape;
}

int64_t Layout::Count() const {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.extent;
  return count;
}

Range Layout::Footprint() const {
  Range range{offset, offset + 1};
  for (const Axis& axis : axes) {
    if (axis.extent == 0) return {};
    (axis.stride < 0 ? range.begin : range.end) += (axis.extent - 1) * axis.stride;
  }
  return range;
}

bool Layout::IsDense() const {
  if (Count() == 0) return true;
  std::vector<Axis> sorted = axes;
  std::ranges::sort(sorted, {}, [](const Axis& axis) { return std::abs(axis.stride); });
  int64_t filled = 1;
  for (const Axis& axis : sorted) {
    if (axis.extent > 1 && std::abs(axis.stride) != filled) return false;
    filled *= axis.extent;
  }
  return true;
}

Layout Layout::Sliced(int axis, int64_t begin, int64_t extent) const {
  Layout result = *this;
  result.offset += begin * stride(axis);
  result.axes[axis].extent = extent;
  return result;
}

Layout Layout::Swapped(int first_axis, int second_axis) const {
  Layout result = *this;
  std::swap(result.axes[first_axis], result.axes[second_axis]);
  return result;
}

Layout Layout::Reversed(int axis) const {
  Layout result = *this;
  result.offset += std::max<int64_t>(extent(axis) - 1, 0) * stride(axis);
  result.axes[axis].stride = -stride(axis);
  return result;
}

absl::StatusOr<Layout> Layout::Broadcast(std::span<const int64_t> shape,
                                         std::string_view field) const {
  const int added = static_cast<int>(shape.size()) - rank();
  Layout result{.offset = offset};
  bool fits = added >= 0;
  for (int axis = 0; fits && axis < std::ssize(shape); ++axis) {
    const Axis own = axis < added ? Axis{} : axes[axis - added];
    fits = own.extent == shape[axis] || own.extent == 1;
    result.axes.push_back({shape[axis], own.extent == 1 ? 0 : own.stride});
  }
  if (fits) return result;
  return Invalid(field, "shape [{}] does not broadcast to [{}]", fmt::join(Shape(), ", "),
                 fmt::join(shape, ", "));
}

void MergeAxes(std::span<Layout* const> layouts) {
  if (layouts.empty()) return;
  const auto erase = [&](int axis) {
    for (Layout* layout : layouts) layout->axes.erase(layout->axes.begin() + axis);
  };
  const Layout& first = *layouts.front();
  for (int axis = first.rank() - 1; axis >= 0; --axis) {
    if (first.extent(axis) == 1) erase(axis);
  }
  for (int outer = first.rank() - 2; outer >= 0; --outer) {
    const bool contiguous = std::ranges::all_of(layouts, [&](const Layout* layout) {
      return layout->stride(outer) == layout->stride(outer + 1) * layout->extent(outer + 1);
    });
    if (!contiguous) continue;
    for (Layout* layout : layouts) layout->axes[outer + 1].extent *= layout->extent(outer);
    erase(outer);
  }
}

}  // namespace kiln
