// Products with a vector for narrow bands, small matrices and short rows.
#include <algorithm>
#include <array>
#include <bitset>

#include "kernels/blas/gemv_kernels.h"
#include "kernels/blas/staged_gemv.cl.h"
#include "kernels/core/types.h"
#include "kernels/emit/arithmetic.h"
#include "kernels/emit/ptx.h"

namespace kiln::blas {
namespace {

constexpr int kBanks = 32;
// One work-item adds all of an output's terms.
constexpr int64_t kMostTerms = 160;
// The kernel counts them in an int.
constexpr int64_t kMostLines = 1 << 29;

// What one work-group takes, and how it lies in local memory. Sizes count units of the copy.
struct Staging {
  int64_t slots = 0;
  int64_t items = 1;
  bool gaps = false;
  int64_t first_factor = 0;
  int64_t size = 0;
};

int64_t UnitBytes(Type type) { return std::max<int64_t>(SizeOf(type), 4); }

bool IsWithinLines(const Gemv& gemv) {
  return gemv.a.lines_are_rows && gemv.mirror == Gemv::Mirror::kNothing;
}

// Whether gaps spread the first terms of neighbouring outputs over more banks.
bool NeedsGaps(const Gemv& gemv) {
  const StoredMatrix& a = gemv.a;
  const bool is_band = a.pitch < a.positions;
  if (a.curve != 0 || !(is_band || a.lines_are_rows || gemv.mirror != Gemv::Mirror::kNothing)) {
    return false;
  }
  const int64_t stride_bytes = (is_band ? a.pitch + 1 : a.pitch) * SizeOf(a.storage.type);
  const int64_t banks = 4 * kBanks / UnitBytes(a.storage.type);
  std::bitset<kBanks> plain;
  std::bitset<kBanks> gapped;
  for (int64_t lane = 0; lane < banks; ++lane) {
    const int64_t unit = lane * stride_bytes / UnitBytes(a.storage.type);
    plain.set(unit % banks);
    gapped.set((unit + unit / kBanks) % banks);
  }
  return 2 * gapped.count() > 3 * plain.count();
}

Staging Stage(const Gemv& gemv, int64_t slots, int64_t items) {
  const StoredMatrix& a = gemv.a;
  const int64_t width = a.before + a.after + 1;
  const int64_t lines = std::min(a.lines, slots + (IsWithinLines(gemv) ? 0 : width));
  const int64_t stretch = a.curve != 0
                              ? a.storage.layout.Count()
                              : (lines - 1) * a.pitch + std::min(lines + width, a.positions);
  const int64_t elements = (items - 1) * a.storage.distance + stretch;
  const int64_t units = CeilDiv((elements + 1) * SizeOf(a.storage.type), UnitBytes(a.storage.type));
  Staging staging{slots, items, NeedsGaps(gemv)};
  staging.first_factor = units + (staging.gaps ? units / kBanks : 0);
  staging.size = staging.first_factor + items * std::min(gemv.terms->size(), slots + 2 * width);
  return staging;
}

// The most that fits in `room` units: whole items if possible, or else outputs of one.
std::optional<Staging> LargestStaging(const Gemv& gemv, int64_t room, int group) {
  const int64_t outputs = gemv.outputs->size();
  const int64_t most_slots = int64_t{4} * group;
  const Operand& storage = gemv.a.storage;
  if (outputs <= most_slots && Stage(gemv, outputs, 1).size <= room) {
    const int64_t footprint = storage.layout.Footprint().size();
    const bool are_close =
        !storage.listed && storage.distance >= footprint && storage.distance <= 2 * footprint;
    int64_t items = are_close ? most_slots / outputs : 1;
    while (Stage(gemv, outputs, items).size > room) items -= CeilDiv(items, 16);
    return Stage(gemv, outputs, items);
  }
  const int64_t shared_lines = IsWithinLines(gemv) ? 0 : gemv.a.before + gemv.a.after;
  for (int64_t slots = most_slots; slots >= std::max<int64_t>(2 * kBanks, shared_lines);
       slots -= slots > group ? group : kBanks) {
    if (Stage(gemv, slots, 1).size <= room) return Stage(gemv, slots, 1);
  }
  return {};
}

void LaunchStaged(const Gemv& gemv, const Staging& staging, int64_t room, RecipeBuilder& recipe) {
  const DeviceSpec& device = recipe.device();
  const Type type = gemv.a.storage.type;
  const int64_t units = CeilDiv(gemv.outputs->size(), staging.slots);
  BlasKernel kernel(recipe, "gemv_staged", type);
  DeclareForms(kernel, gemv);
  kernel.Matrix("a", gemv.a);
  if (gemv.a.storage.listed) kernel.Define("a_distance", 0);
  kernel.Vector("x", gemv.x, Access::kRead, /*exclusive=*/false);
  kernel.Vector("y", gemv.y, Access::kReadWrite, /*exclusive=*/false);
  kernel.Include(fmt::format("typedef {} Element;\ntypedef {} Unit;", emit::StorageName(type),
                             SizeOf(type) == 2 ? "uint" : "T"));
  kernel.Define("WIDEN(element)", emit::Widen("element", type));
  kernel.Define("ASYNC", device.Has(Capability::kPtx));
  if (device.Has(Capability::kPtx)) kernel.Include(emit::PtxFunctions(Capability::kPtx));
  kernel.Define("TILE", room);
  kernel.Define("GAPS", staging.gaps);
  kernel.Define("UNROLL", device.family == Family::kCpu ? 1 : 64 / UnitBytes(type));
  kernel.Int("before", static_cast<int32_t>(gemv.a.before));
  kernel.Int("after", static_cast<int32_t>(gemv.a.after));
  kernel.Int("terms", static_cast<int32_t>(gemv.terms->size()));
  kernel.Int("units", static_cast<int32_t>(units));
  kernel.Int("slots", static_cast<int32_t>(staging.slots));
  kernel.Int("group_items", static_cast<int32_t>(staging.items));
  kernel.Int("first_factor", static_cast<int32_t>(staging.first_factor));
  kernel.Batch();
  kernel.body().Text(cl_text::staged_gemv);
  kernel.Launch({GroupSize(device), 1, staging.items, units});
}

}  // namespace

bool PlanStagedGemv(const Gemv& gemv, RecipeBuilder& recipe) {
  const StoredMatrix& a = gemv.a;
  const DeviceSpec& device = recipe.device();
  const int64_t width = a.before + a.after + 1;
  const bool is_whole = *gemv.outputs == Range{0, a.lines_are_rows ? a.lines : a.positions} &&
                        *gemv.terms == Range{0, a.lines_are_rows ? a.positions : a.lines};
  const bool is_sparse = a.pitch > 2 * std::min(width, a.positions);
  if (!is_whole || is_sparse || width < 1 || std::min(width, gemv.terms->size()) > kMostTerms ||
      std::max({a.lines, a.positions, width}) > kMostLines || GroupSize(device) < kBanks) {
    return false;
  }
  constexpr std::array kTileKib = {48, 40, 24};
  const int kib = kTileKib.at(recipe.Choose(fmt::format("band {}", NameOf(a.storage.type)),
                                            {"48 KiB", "40 KiB", "24 KiB"}));
  const int64_t room = std::min(device.local_bytes, int64_t{kib} << 10) / UnitBytes(a.storage.type);
  const std::optional<Staging> staging = LargestStaging(gemv, room, GroupSize(device));
  if (!staging) return false;
  const bool shares_terms = gemv.in_place && staging->slots < gemv.outputs->size();
  LaunchStaged(shares_terms ? WithOwnTerms(gemv, recipe) : gemv, *staging, room, recipe);
  return true;
}

}  // namespace kiln::blas
