// All passes of a batch in one kernel. Each pass follows the one before it at a short distance, so
// that intermediate results stay in the last-level cache and main memory sees one trip.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/fft/pass_writer.h"
#include "kernels/fft/tiling.h"

namespace kiln::fft {

// The batch is cut into units of a few items, and each pass of a unit into rounds. The grid lists
// round r of the first pass, round r - lag of the second, and so on, then round r + 1. A work-group
// waits only for groups with lower numbers, which the device starts first.
class Chain {
 public:
  static constexpr size_t kMaxLinks = 4;

  // Whether the job is too large for the cache, and an item small enough.
  static bool Suits(int64_t item_bytes, size_t passes, const RecipeBuilder& recipe);
  // Empty where separate kernels are faster. The passes must outlive the chain.
  static std::optional<Chain> Find(std::span<const Pass> passes, Type type,
                                   int64_t scratch_item_bytes, RecipeBuilder& recipe);

  // How many items are under way at a time.
  int64_t ring_items() const { return ring_units_ * unit_items_; }
  void Add(const Workspace& workspace, RecipeBuilder& recipe) const;

 private:
  struct Link {
    const Pass* pass = nullptr;
    TileSpace space;
    Tiling tiling;
    int64_t unit_tiles = 0;
    int64_t round_tiles = 0;
  };

  double ChooseTilings(const DeviceSpec& device);
  void Schedule(int64_t item_bytes, const DeviceSpec& device);
  // For each unit and pass, how many tiles are done.
  Memory AddCounters(RecipeBuilder& recipe) const;
  void WriteLink(Code& code, PassWriter& writer, size_t index, int64_t first_slot, bool ring) const;

  Type type_ = Type::kC64;
  std::vector<Link> links_;
  // Work-groups on a compute unit.
  int resident_ = 1;
  int64_t unit_items_ = 1;
  int64_t unit_rounds_ = 1;
  int64_t round_groups_ = 0;
  int64_t lag_ = 0;
  int64_t ring_units_ = 0;
};

}  // namespace kiln::fft
