// What the steps of planning one problem share.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kernels/fft/pass.h"

namespace kiln::fft {

inline constexpr double kImpossible = std::numeric_limits<double>::infinity();
// A larger batch runs in slices.
inline constexpr int64_t kMaxScratchBytes = int64_t{512} << 20;

// A transform between two ports.
struct Task {
  // Axis 0 is the batch. A real transform has its real length here, on the last of `axes`.
  std::vector<int64_t> extents;
  std::vector<int> axes;
  bool inverse = false;
  double scale = 1;
  // Each line of the sink may lie on the same line of the source.
  bool in_place = false;
  Source source;
  Sink sink;
};

// The extents of the complex side of a real task.
std::vector<int64_t> HalfExtents(const Task& task);

// Scratch for an intermediate result. Later ones may reuse it once this object is gone.
struct Temporary {
  Operand operand;
  std::shared_ptr<const void> lease;

  Source source() const { return FromMemory(operand, false); }
  Sink sink() const { return ToMemory(operand); }
};

// One item of `extents`, packed with the axes in the order of `strides` and with aligned rows.
Layout PackedLayout(const std::vector<int64_t>& extents, const std::vector<int64_t>& strides);

// Whether the port is memory that can hold all of an intermediate result of this type.
bool CanHold(const Placement& port, Type type, const std::vector<int64_t>& extents);

// Refuses a transform whose item could not lie in the device's memory, before any work is spent on
// it.
absl::Status CheckFits(const std::vector<int64_t>& shape, Type type, std::string_view field,
                       const DeviceSpec& device);

class Planner {
 public:
  // The kernels compute in the complex type of the precision of `type`.
  Planner(RecipeBuilder& recipe, Type type);

  RecipeBuilder& recipe() { return recipe_; }
  const DeviceSpec& device() const { return recipe_.device(); }
  Type type() const { return type_; }

  // The model's time for one item; kImpossible if the pass does not fit a work-group.
  double Cost(const PassGeometry& geometry);
  // The time to copy an item of this many complex elements.
  double CopyCost(int64_t elements) const;

  // Whether this many passes over these extents are likely to form a Chain.
  bool Chains(const std::vector<int64_t>& extents, size_t passes) const;

  // Passes run in the order in which they are added. Finish writes their kernels.
  void Add(Pass pass);
  void Finish();
  void Copy(const std::vector<int64_t>& extents, const Source& source, const Sink& sink);
  Temporary Allocate(Type type, const std::vector<int64_t>& extents,
                     const std::vector<int64_t>& strides);
  // Port strides of what Allocate would give for complex elements.
  std::vector<int64_t> TemporaryStrides(const std::vector<int64_t>& extents,
                                        const std::vector<int64_t>& strides) const;

 private:
  RecipeBuilder& recipe_;
  Type type_;
  std::map<std::string, double> costs_;
  // The bytes that an item takes in each region of the workspace.
  std::vector<std::shared_ptr<int64_t>> regions_;
  std::vector<Pass> passes_;
};

}  // namespace kiln::fft
