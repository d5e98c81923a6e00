// Extents, signed strides and an offset: the one description of where elements lie.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/core/status.h"
#include "kiln/array.h"

namespace kiln {

struct Axis {
  int64_t extent = 1;
  int64_t stride = 0;
  bool operator==(const Axis&) const = default;
};

// A half-open range of elements or bytes.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool Intersects(const Range& other) const {
    return !empty() && !other.empty() && begin < other.end && other.begin < end;
  }
  // The smallest range that holds both.
  Range Joined(const Range& other) const;
  bool operator==(const Range&) const = default;
};

// Counts elements. Only Validate is safe on a layout that has not passed Validate.
struct Layout {
  std::vector<Axis> axes;
  int64_t offset = 0;

  // The last axis is fastest.
  static Layout Dense(std::span<const int64_t> shape);
  // The validated layout of `array`, with `implied_shape` where it gives none.
  static absl::StatusOr<Layout> Of(const Array& array, std::span<const int64_t> implied_shape,
                                   std::string_view field);

  // Checks rank, extents, strides, count and footprint against limits.h.
  absl::Status Validate(std::string_view field) const;

  int rank() const { return static_cast<int>(axes.size()); }
  int64_t extent(int axis) const { return axes[axis].extent; }
  int64_t stride(int axis) const { return axes[axis].stride; }
  std::vector<int64_t> Shape() const;
  int64_t Count() const;
  // From the lowest element to one past the highest.
  Range Footprint() const;
  // Whether every element of the footprint is reached, once.
  bool IsDense() const;

  Layout Sliced(int axis, int64_t begin, int64_t extent) const;
  Layout Swapped(int first_axis, int second_axis) const;
  Layout Reversed(int axis) const;
  // Stretched to `shape` by NumPy's rules.
  absl::StatusOr<Layout> Broadcast(std::span<const int64_t> shape, std::string_view field) const;

  bool operator==(const Layout&) const = default;
};

// Drops the axes of extent 1 from layouts of one shape, and joins neighbouring axes that are
// contiguous in all of them.
void MergeAxes(std::span<Layout* const> layouts);

}  // namespace kiln
