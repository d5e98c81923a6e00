// The choice of tile, radices and work-group size for a pass, by a model of its time.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "kernels/fft/pass.h"

namespace kiln::fft {

enum class Side : uint8_t { kIn, kOut };

// A transformed axis of the pass, or a run of other axes that are contiguous on both sides.
struct TileAxis {
  // Fastest first.
  std::vector<int> members;
  // Of the batch: a bound, and only a likely one.
  int64_t extent = 1;
  int64_t in_filled = 1;
  int64_t out_filled = 1;
  int64_t in_stride = 0;
  int64_t out_stride = 0;
  bool transformed = false;

  int64_t stride(Side side) const { return side == Side::kIn ? in_stride : out_stride; }
  int64_t filled(Side side) const { return side == Side::kIn ? in_filled : out_filled; }
  bool is_batch() const { return members[0] == 0; }
};

// The job's batch count if its items are large and too few to fill the device, or else 0. Small
// items always give 0, so that their kernels do not depend on the count.
int64_t ScarceItems(double item_bytes, int64_t batch, const DeviceSpec& device);

struct TileSpace {
  TileSpace(const PassGeometry& geometry, Type type, const RecipeBuilder& recipe);
  const std::vector<int>& order(Side side) const {
    return side == Side::kIn ? in_order : out_order;
  }
  // Equal for spaces that one tiling suits.
  std::string Key() const;

  std::vector<TileAxis> axes;
  // The axes by rising stride.
  std::vector<int> in_order;
  std::vector<int> out_order;
  Method method;
  bool has_epilogue;
  bool mixes;
  bool whole_lines;
  int element_bytes;
  int in_work;
  int out_work;
  int in_bytes;
  int out_bytes;
  bool chained;
  // See ScarceItems.
  int64_t scarce_items;
  int compute_units;
};

// The butterflies that combine one digit of an axis's index.
struct Stage {
  int axis = 0;
  int radix = 1;
};

struct Tiling {
  // How much of each axis a work-group holds.
  std::vector<int64_t> chunks;
  std::vector<Stage> stages;
  // A separate sweep between memory and the tile, where a stage's own accesses would be scattered.
  bool sweep_in = false;
  bool sweep_out = false;
  int threads = 0;
  // How many work-groups a compute unit holds at a time.
  int groups = 1;
  // For one batch item, in the unit of EstimateCost.
  double cost = std::numeric_limits<double>::infinity();

  bool sweeps(Side side) const { return side == Side::kIn ? sweep_in : sweep_out; }
  int64_t Elements() const;
  std::string Name() const;
};

// How many tiles there are along each axis.
std::vector<int64_t> TileCounts(const TileSpace& space, const Tiling& tiling);
// One work-group for each tile.
Grid GridOf(const TileSpace& space, const Tiling& tiling);

// The largest prime that gets a butterfly of its own.
int LargestRadixPrime(const DeviceSpec& device, Type type);
int64_t TileCapacity(const DeviceSpec& device, Type type);

// Lengths from `least` up that one work-group transforms fastest, the best first.
std::vector<int64_t> FastLengths(int64_t least, size_t count, const DeviceSpec& device, Type type);

// The `count` cheapest, with at most two group sizes for each tile and radices; empty if the pass
// does not fit a work-group. For more than one, it tries more than the model expects to win.
std::vector<Tiling> RankTilings(const TileSpace& space, const DeviceSpec& device, size_t count);

// At [i][groups - 1], the cheapest of which a compute unit holds that many groups of `threads[i]`.
std::vector<std::vector<Tiling>> TilingsByOccupancy(const TileSpace& space,
                                                    const DeviceSpec& device,
                                                    std::span<const int> threads, int most_groups);

}  // namespace kiln::fft
