// One trip through memory: a work-group loads a tile, transforms it and stores it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "kernels/core/recipe_builder.h"
#include "kernels/fft/ports.h"

namespace kiln::fft {

// Stands for the job's batch count in extents[0]. A pass that the batch shares has 1 there.
inline constexpr int64_t kAnyBatch = int64_t{1} << 30;

// Elements in one item.
int64_t ItemSize(const std::vector<int64_t>& extents);

enum class Method : uint8_t {
  kDirect,
  // Transform, multiply by the spectrum, transform back.
  kConvolution,
  // The same on a prime length's elements 1 and up, in the order of a generator's powers.
  kRader,
};

// What decides how a pass is best cut into tiles.
struct PassGeometry {
  // For Rader's method the axis has the extent of its convolution.
  std::vector<int64_t> extents;
  // Those transformed. With none, the pass is a copy.
  std::vector<int> axes;
  Method method = Method::kDirect;
  // How many elements of axes[0] come from memory and go there, if not its extent.
  std::optional<int64_t> in_filled;
  std::optional<int64_t> out_filled;
  std::vector<int64_t> in_strides;
  std::vector<int64_t> out_strides;
  bool has_epilogue = false;
  // For Pass::mixer.
  bool mixes = false;
  // A work-item holds a whole line, for Pass::line_map.
  bool whole_lines = false;
  // Placement::work and Placement::bytes of the source and the sink.
  int in_work = 0;
  int out_work = 0;
  int in_bytes = 0;
  int out_bytes = 0;
  // The pass is likely to be one of a Chain.
  bool chained = false;
};

// Runs at every point of `extents`, and may read any result of that point's transform.
struct Epilogue {
  std::vector<int64_t> extents;
  std::function<void(Code&, const Point&, const Source& results)> run;
};

// Gives a bin of a convolution's result from the signal's bin and the one at the negated index.
using Mixer = std::function<Value(Code&, const Point&, const Value& bin, const Value& mirrored)>;

struct Pass {
  PassGeometry geometry;
  // Of a direct transform.
  bool inverse = false;
  Source source;
  // If set, a direct pass applies `void NAME(real2* v)` to each line instead of a Fourier
  // transform. This includes the function for an axis, and gives its name.
  std::function<std::string(Code&, int axis)> line_map;
  // A convolution has one of these two.
  Source spectrum;
  Mixer mixer;
  // Unused if there is an epilogue.
  Sink sink;
  std::optional<Epilogue> epilogue;
  // The items share a table so large that they should take each part of it together.
  bool batch_first = false;
};

// Of a direct pass between two ports.
PassGeometry GeometryBetween(const Placement& source, const Placement& sink,
                             std::vector<int64_t> extents, std::vector<int> axes);

std::string KernelName(const PassGeometry& geometry);

// Adds the pass's kernel, which computes in `type`. The pass must fit a work-group. `backwards`
// starts with the last tile, which the cache may still hold from the pass before.
void AddPass(const Pass& pass, Type type, const Workspace& workspace, bool backwards,
             RecipeBuilder& recipe);

}  // namespace kiln::fft
