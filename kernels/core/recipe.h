// All that the executor needs to run a problem: kernels, launches, tables and memory use.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kernels/core/layout.h"
#include "kernels/core/limits.h"
#include "kernels/core/operand.h"

namespace kiln {

inline constexpr int64_t kVectorBytes = 16;

// The few facts about a job that may change its recipe. Jobs of one class share one recipe, which
// must be right for any batch count.
struct JobClass {
  // The batch count rounded down to a power of two: a hint for choosing kernels.
  int64_t batch = 1;
  // Every operand's offset, listed ones included, is a multiple of kVectorBytes.
  bool aligned = true;
  // Bit i: operand i comes with a list of offsets.
  uint32_t listed = 0;
  // Bit i: scalar i is zero, or its real part is. A missing scalar takes the recipe's default.
  uint32_t zero_scalars = 0;
  uint32_t zero_real_parts = 0;
  int scalar_count = 0;
  auto operator<=>(const JobClass&) const = default;
};

// kWrite promises that every element of the layout is written and none is read. A partial write,
// such as one triangle, is kReadWrite.
enum class Access : uint8_t { kRead, kWrite, kReadWrite };

// Elements of one batch item that a job touches.
struct View {
  Type type = Type::kF32;
  Layout layout;
  Access access = Access::kRead;
};

// A job operand. No kernel touches memory outside its views.
struct Slot {
  std::string name;
  // A job's offsets count elements of this type.
  Type type = Type::kF32;
  int64_t distance_bytes = 0;
  bool listed = false;
  // Several for a transform in place; none for an operand that is not referenced.
  std::vector<View> views;
  // Written slots whose very elements this one may name.
  std::vector<int> may_equal;

  // Derived from the views, for one item.
  Range item_bytes;
  bool written = false;
  // Every byte of item_bytes is written and none is read.
  bool overwritten = false;
};

// A line that starts with this inside inline PTX is hidden from the OpenCL compiler. The runtime
// uncovers it in the resulting PTX, which it then assembles for sm_90a.
inline constexpr std::string_view kSm90aMarker = "//sm_90a ";

struct Kernel {
  std::string name;
  std::string source;
  std::string options;
};

// Constant data. Plans share a table by its key, which must determine the contents.
struct Table {
  std::string key;
  int64_t bytes = 0;
  std::function<void(std::span<std::byte>)> fill;
};

// Device memory of undefined contents, which one job has to itself.
struct Scratch {
  int64_t fixed_bytes = 0;
  int64_t bytes_per_item = 0;
};

// Two kernel parameters: a global pointer and a `long` byte offset from it. For a slot the offset
// leads to the first item of the slice. Scratch and tables start on a 256-byte boundary.
struct PointerArgument {
  Memory memory;
  int64_t offset_bytes = 0;
};
// Like a PointerArgument, to the slice's part of a slot's offsets, as `long` element counts.
struct OffsetListArgument {
  int slot = 0;
};
// A `long`: the number of items in the slice.
struct BatchArgument {};
struct CoefficientArgument {
  Coefficient value;
  // f32, f64, c64 or c128.
  Type type = Type::kF32;
};
using Argument = std::variant<PointerArgument, OffsetListArgument, BatchArgument,
                              CoefficientArgument, int32_t, int64_t>;

// A one-dimensional launch of min(max_groups, groups_per_unit * units) work-groups, where
// units = ceil(items * work_per_item / work_per_unit) for a slice of that many items.
struct Grid {
  int group_size = 1;
  // 0: one unit, whatever the batch.
  int64_t work_per_item = 1;
  int64_t work_per_unit = 1;
  int64_t groups_per_unit = 1;
  // Set by kernels that loop over their work.
  int64_t max_groups = kMaxElements;
  // Added to those of the units, whatever the batch.
  int64_t extra_groups = 0;

  int64_t Groups(int64_t items) const;
};

struct Launch {
  int kernel = 0;
  std::vector<Argument> arguments;
  Grid grid;
  // Prepares fixed scratch from operands that the batch shares, so later slices skip it.
  bool once = false;
};

// A point at which a planner had several legal variants.
struct Choice {
  std::string key;
  // The first is the default.
  std::vector<std::string> variants;
  int taken = 0;
};
// The variant to take, by Choice::key.
using Tuning = std::map<std::string, std::string, std::less<>>;

// The executor cuts a batch into slices, and runs all launches in order on each slice.
struct Recipe {
  std::vector<Slot> slots;
  // One for each scalar that a job may give.
  std::vector<std::complex<double>> default_scalars;
  std::vector<Kernel> kernels;
  std::vector<Table> tables;
  std::vector<Scratch> scratch;
  std::vector<Launch> launches;
  std::vector<Choice> choices;
  int64_t max_slice_items = kMaxElements;
  // Lets the scheduler estimate how long a slice takes.
  double flops_per_item = 0;
};

}  // namespace kiln
