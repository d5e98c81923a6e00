#include "kernels/fft/chain.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "kernels/core/types.h"
#include "kernels/fft/chain_counters.cl.h"
#include "kernels/fft/cost.h"
#include "kernels/fft/planner.h"

namespace kiln::fft {
namespace {

// Any type of four bytes, whose zero has no bits set.
constexpr Type kCounterType = Type::kF32;
constexpr int kClearedAtOnce = 256;
constexpr int kMaxResident = 8;
// For each byte of scratch: the cache writes part of it back to memory, though it is dead.
constexpr double kRingCost = 0.2;
constexpr int64_t kRoundBytes = int64_t{512} << 10;

}  // namespace

bool Chain::Suits(int64_t item_bytes, size_t passes, const RecipeBuilder& recipe) {
  const DeviceSpec& device = recipe.device();
  return device.family == Family::kHopper && device.Has(Capability::kPtx) && passes >= 2 &&
         passes <= kMaxLinks &&
         item_bytes <= device.cache_bytes / 3 / static_cast<int64_t>(passes - 1) &&
         item_bytes > 0 && recipe.job().batch >= CeilDiv(device.cache_bytes, item_bytes);
}

std::optional<Chain> Chain::Find(std::span<const Pass> passes, Type type,
                                 int64_t scratch_item_bytes, RecipeBuilder& recipe) {
  int64_t item_bytes = 0;
  for (const Pass& pass : passes) {
    if (pass.batch_first) return {};
    item_bytes = std::max(item_bytes, ItemSize(pass.geometry.extents) * SizeOf(type));
  }
  if (!Suits(item_bytes, passes.size(), recipe)) return {};
  Chain chain;
  chain.type_ = type;
  double separate_cost = 0;
  for (const Pass& pass : passes) {
    TileSpace space(pass.geometry, type, recipe);
    space.chained = false;
    separate_cost += RankTilings(space, recipe.device(), 1).front().cost;
    space.chained = true;
    chain.links_.push_back({&pass, std::move(space)});
  }
  const double cost =
      chain.ChooseTilings(recipe.device()) + kRingCost * static_cast<double>(scratch_item_bytes);
  if (cost == kImpossible) return {};
  chain.Schedule(item_bytes, recipe.device());
  if (!Suits(chain.unit_items_ * item_bytes, passes.size(), recipe)) return {};
  std::string key = "fft chain";
  for (const Link& link : chain.links_) key += ", " + link.space.Key();
  std::vector<std::string> variants = {"chained", "separate"};
  if (cost > separate_cost) std::swap(variants[0], variants[1]);
  if (variants[recipe.Choose(key, variants)] == "separate") return {};
  return chain;
}

// The passes share one group size, and one budget of registers and local memory.
double Chain::ChooseTilings(const DeviceSpec& device) {
  constexpr std::array kThreads = {128, 192, 256, 320, 384, 512, 640, 768, 1024};
  std::vector<std::vector<std::vector<Tiling>>> tables;
  tables.reserve(links_.size());
  for (const Link& link : links_) {
    tables.push_back(TilingsByOccupancy(link.space, device, kThreads, kMaxResident));
  }
  double best = kImpossible;
  for (size_t size = 0; size < kThreads.size(); ++size) {
    for (int groups = 1; groups <= kMaxResident; ++groups) {
      double cost = 0;
      for (const auto& table : tables) cost += table[size][groups - 1].cost;
      if (cost >= best) continue;
      best = cost;
      resident_ = groups;
      for (size_t i = 0; i < links_.size(); ++i) links_[i].tiling = tables[i][size][groups - 1];
    }
  }
  return best;
}

void Chain::Schedule(int64_t item_bytes, const DeviceSpec& device) {
  for (const Link& link : links_) {
    unit_items_ = std::lcm(unit_items_, GridOf(link.space, link.tiling).work_per_unit);
  }
  unit_items_ *= CeilDiv(kRoundBytes, unit_items_ * item_bytes);
  unit_rounds_ = unit_items_ * item_bytes / kRoundBytes;
  for (Link& link : links_) {
    const Grid grid = GridOf(link.space, link.tiling);
    link.unit_tiles = unit_items_ / grid.work_per_unit * grid.groups_per_unit;
    link.round_tiles = CeilDiv(link.unit_tiles, unit_rounds_);
    round_groups_ += link.round_tiles;
  }
  // A group has most likely ended once all that ran beside it have been replaced.
  const int64_t slack = CeilDiv(int64_t{resident_} * device.compute_units, round_groups_);
  lag_ = unit_rounds_ - 1 + slack;
  ring_units_ = CeilDiv(lag_ * std::ssize(links_) + 1, unit_rounds_);
}

Memory Chain::AddCounters(RecipeBuilder& recipe) const {
  const int64_t count = std::ssize(links_);
  const int64_t unit_bytes = count * SizeOf(kCounterType);
  const Memory counters = recipe.AddScratch(
      {.fixed_bytes = unit_bytes, .bytes_per_item = CeilDiv(unit_bytes, unit_items_)});
  emit::KernelBuilder clear(recipe, "clear_counters");
  clear.Pointer("done", counters, kCounterType, Access::kWrite);
  clear.Long("unit_items", unit_items_);
  clear.Long("passes", count);
  clear.body().Line("const long i = get_global_id(0);");
  clear.body().Line("if (i / passes * unit_items < {}) done[i] = 0;", clear.Batch());
  clear.Launch({.group_size = kClearedAtOnce,
                .work_per_unit = kClearedAtOnce * unit_items_,
                .groups_per_unit = count});
  return counters;
}

void Chain::WriteLink(Code& code, PassWriter& writer, size_t index, int64_t first_slot,
                      bool ring) const {
  const Link& link = links_[index];
  const size_t last = links_.size() - 1;
  const std::string batch = "(int)" + code.kernel().Batch();
  const auto counter = [&](std::string_view unit, size_t pass) {
    return fmt::format("&done[{} * {} + {}]", unit, links_.size(), pass);
  };
  code.Line("const int step = round - {}, unit = (uint)step / {};", index * lag_, unit_rounds_);
  code.Line("const int part = (uint)step % {} * {} + slot - {};", unit_rounds_, link.round_tiles,
            first_slot);
  code.Open(fmt::format("if (step >= 0 && part < {} && unit * {} < {})", link.unit_tiles,
                        unit_items_, batch));
  if (index > 0) {
    code.Line("await_tiles({}, {});", counter("unit", index - 1), links_[index - 1].unit_tiles);
  } else if (ring) {
    code.Line("// The unit that had this part of the scratch must be through.");
    code.Line("if (unit >= {}) await_tiles({}, {});", ring_units_,
              counter(fmt::format("(unit - {})", ring_units_), last), links_[last].unit_tiles);
  }
  const Index number = code.Integer("group", fmt::format("unit * {} + part", link.unit_tiles), 0,
                                    std::numeric_limits<int32_t>::max());
  const Grid grid = GridOf(link.space, link.tiling);
  const Index item = code.Quotient(number, grid.groups_per_unit) * grid.work_per_unit;
  code.Open(fmt::format("if ({} < {})", item.Text(), batch));
  code.traffic() = {.last_load = index == 0, .last_store = index == last};
  writer.Write(number);
  code.Close();
  if (index < last || ring) code.Line("count_tile({});", counter("unit", index));
  code.Close();
}

void Chain::Add(const Workspace& workspace, RecipeBuilder& recipe) const {
  const Memory counters = AddCounters(recipe);
  std::string name = "chain";
  for (const Link& link : links_) name += "_" + KernelName(link.pass->geometry);
  Code code(recipe, name, type_, workspace);
  code.kernel().Include(cl_text::chain_counters);
  std::vector<PassWriter> writers;
  int64_t local_elements = 1;
  for (const Link& link : links_) {
    writers.emplace_back(*link.pass, link.space, link.tiling, code);
    local_elements = std::max(local_elements, writers.back().local_elements());
  }
  code.Line("local real2 tile[{}];", local_elements);
  code.Line(
      "global uint* done = (global uint*){};",
      code.kernel().Pointer("counters", counters, kCounterType, Access::kReadWrite, 0, false));
  code.Line("const int lane = get_local_id(0);");
  code.Line("const int round = (uint)get_group_id(0) / {0}, slot = (uint)get_group_id(0) % {0};",
            round_groups_);
  int64_t first_slot = 0;
  for (size_t i = 0; i < links_.size(); ++i) {
    const int64_t end_slot = first_slot + links_[i].round_tiles;
    code.Open(fmt::format("{}if (slot < {})", i > 0 ? "else " : "", end_slot));
    WriteLink(code, writers[i], i, std::exchange(first_slot, end_slot), workspace.ring_items > 0);
    code.Close();
  }
  code.ShareUnit(resident_, links_[0].tiling.threads);
  code.kernel().Launch({.group_size = links_[0].tiling.threads,
                        .work_per_unit = unit_items_,
                        .groups_per_unit = unit_rounds_ * round_groups_,
                        .extra_groups = (std::ssize(links_) - 1) * lag_ * round_groups_});
}

}  // namespace kiln::fft
