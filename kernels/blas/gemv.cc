#include "kernels/blas/gemv.h"

#include <algorithm>
#include <array>

#include "kernels/blas/gemv.cl.h"
#include "kernels/blas/gemv_kernels.h"
#include "kernels/blas/map.h"
#include "kernels/core/types.h"

namespace kiln::blas {
namespace {

using Mirror = Gemv::Mirror;

// Below this, launches cost more than an uneven use of the device.
constexpr int64_t kLargeBytes = int64_t{8} << 20;
constexpr int64_t kMaxChunk = int64_t{1} << 28;
// Few work-groups add up the splits.
constexpr int64_t kMaxSplits = 2048;
constexpr int64_t kFewestToPair = 4096;

// How gemv.cl shares out a product. It does not depend on the batch, and so neither do the results.
struct Sharing {
  int lanes = 1;
  int64_t splits = 1;
  int64_t chunk = 1;
  // Neighbouring outputs that walk the lines in step.
  int together = 1;
  int unroll = 8;
};

struct Tactic {
  // Of one line, for one work-group, when each line gives an output one term.
  int line_bytes;
  int groups_per_compute_unit;
  int unroll;
};
constexpr std::array<Tactic, 7> kTactics = {{{512, 96, 8},
                                             {512, 96, 4},
                                             {512, 96, 16},
                                             {1024, 96, 8},
                                             {256, 96, 8},
                                             {512, 32, 8},
                                             {512, 12, 8}}};

Tactic ChooseTactic(const Gemv& gemv, RecipeBuilder& recipe) {
  std::array tactics = kTactics;
  // Beside 16-bit elements, the partial sums of many splits are much traffic.
  if (SizeOf(gemv.a.storage.type) == 2 && !gemv.a.lines_are_rows) {
    std::swap(tactics.front(), tactics.back());
  }
  std::vector<std::string> names;
  names.reserve(tactics.size());
  for (const Tactic& tactic : tactics) {
    names.push_back(fmt::format("line {} groups {} unroll {}", tactic.line_bytes,
                                tactic.groups_per_compute_unit, tactic.unroll));
  }
  return tactics.at(recipe.Choose(fmt::format("gemv {} by {}", NameOf(gemv.a.storage.type),
                                              gemv.a.lines_are_rows ? "rows" : "columns"),
                                  std::move(names)));
}

Sharing Share(const Gemv& gemv, RecipeBuilder& recipe) {
  const StoredMatrix& a = gemv.a;
  const DeviceSpec& device = recipe.device();
  const int group = GroupSize(device);
  const int64_t size = SizeOf(a.storage.type) * (gemv.paired ? 2 : 1);
  const int64_t outputs = gemv.outputs->size();
  const int64_t width = std::max<int64_t>(a.before + a.after + 1, 1);
  const bool within_lines = a.lines_are_rows && gemv.mirror == Mirror::kNothing;

  Sharing sharing;
  if (!within_lines) sharing.together = PowerOfTwoWithin(width / 4, 1, 32);
  const int64_t span = std::min(gemv.terms->size(), width + sharing.together - 1);
  const bool large = span > kLargeBytes / size / outputs;
  const Tactic tactic = large ? ChooseTactic(gemv, recipe) : Tactic{64, 4, 8};
  // A work-item's start and end take as long as many single 16-bit terms, so it gets more of those.
  const int64_t more_terms = size == 2 ? 4 : 1;
  int64_t lanes = group * size / tactic.line_bytes;
  if (within_lines) lanes = PowerOfTwoWithin(span / (16 * more_terms), 32, 128);
  if (gemv.mirror != Mirror::kNothing || width < gemv.terms->size()) {
    lanes = std::max<int64_t>(lanes, within_lines ? 32 : 8);
  }
  lanes =
      std::min(std::max(lanes, group / outputs), span / ((large ? 16 : 8) * (size == 2 ? 2 : 1)));
  sharing.lanes = PowerOfTwoWithin(lanes, 1, group);
  sharing.unroll = size == 16 ? tactic.unroll / 2 : tactic.unroll;
  if (size == 2 && span >= 32 * sharing.lanes) sharing.unroll *= 2;
  if (device.family == Family::kCpu) sharing.unroll = 2;

  const int64_t units = CeilDiv(outputs, group / sharing.lanes);
  const int64_t steps = span / sharing.lanes;
  // Along a line a work-group has long runs of memory to itself, and fewer groups will do.
  const int64_t groups = int64_t{device.compute_units} * tactic.groups_per_compute_unit /
                         (within_lines && large ? 3 : 1);
  if (large || steps > 128) {
    sharing.splits = std::min({groups / units, steps / 32, kMaxSplits});
  }
  sharing.chunk = std::min(kMaxChunk, RoundUp(CeilDiv(span, std::max<int64_t>(sharing.splits, 1)),
                                              int64_t{sharing.lanes} * sharing.unroll));
  sharing.splits = CeilDiv(span, sharing.chunk);
  return sharing;
}

// y holds just the outputs, or each split's sums in turn. `sum_only` takes x to be all ones.
void LaunchGemv(const Gemv& gemv, const Sharing& sharing, bool sum_only, RecipeBuilder& recipe) {
  const StoredMatrix a = gemv.mirror == Mirror::kNothing ? gemv.a : gemv.a.WithoutDiagonal();
  const int group = GroupSize(recipe.device());
  BlasKernel kernel(recipe, sum_only ? "gemv_finish" : "gemv",
                    gemv.paired ? Type::kC64 : a.storage.type);
  kernel.Define("PAIRED", gemv.paired ? 1 : 0);
  DeclareForms(kernel, gemv);
  kernel.Matrix("a", a, gemv.paired);
  kernel.Fetching("a");
  const auto declare = [&](const std::string& name, const Operand& vector, Access access,
                           bool along_lines) {
    if (gemv.paired && along_lines) return kernel.Pairs(name, vector, access);
    kernel.Vector(name, vector, access);
  };
  if (!sum_only) {
    declare("x", gemv.x, Access::kRead, a.lines_are_rows);
    kernel.Fetching("x");
  }
  declare("y", gemv.y, Access::kReadWrite, !a.lines_are_rows);
  kernel.Define("GROUP_BITS", Log2(group));
  kernel.Define("UNROLL", sharing.unroll);
  kernel.Define("SUM_ONLY", sum_only ? 1 : 0);
  kernel.Long("before", a.before);
  kernel.Long("after", a.after);
  kernel.Long("first_output", gemv.outputs->begin);
  kernel.Long("first_term", gemv.terms->begin);
  kernel.Long("end_term", gemv.terms->end);
  kernel.Long("together", -sharing.together);
  kernel.Int("lane_bits", Log2(sharing.lanes));
  kernel.Int("splits", static_cast<int32_t>(sharing.splits));
  kernel.Int("chunk", static_cast<int32_t>(sharing.chunk));
  kernel.Batch();
  kernel.body().Text(cl_text::gemv);
  kernel.Launch({group, gemv.outputs->size(), group / sharing.lanes, sharing.splits});
}

// Loads of 16 bits keep too few bytes in flight, so a general matrix is read in pairs.
Gemv PairedIfPossible(Gemv gemv, const RecipeBuilder& recipe) {
  StoredMatrix& a = gemv.a;
  const Operand& along_lines = a.lines_are_rows ? gemv.x : gemv.y;
  gemv.paired = SizeOf(a.storage.type) == 2 && a.before >= a.lines && a.after >= a.positions &&
                a.positions > kFewestToPair / a.lines && (a.pitch | a.positions) % 2 == 0 &&
                along_lines.layout.stride(0) == 1 && recipe.IsAligned(a.storage, 4) &&
                (!a.lines_are_rows || recipe.IsAligned(gemv.x, 4));
  if (gemv.paired) {
    a.pitch /= 2;
    (a.lines_are_rows ? gemv.terms : gemv.outputs)->end /= 2;
  }
  return gemv;
}

}  // namespace

int ConjugatedForms(const Gemv& gemv) {
  if (!IsComplex(gemv.a.storage.type)) return 0;
  if (gemv.mirror == Mirror::kHermitian) return gemv.a.lines_are_rows ? 1 : 2;
  return gemv.a.conjugate ? 3 : 0;
}

void DeclareForms(BlasKernel& kernel, const Gemv& gemv) {
  const bool mirrored = gemv.mirror != Mirror::kNothing;
  kernel.Define("GROUP", GroupSize(kernel.recipe().device()));
  kernel.Define("FIRST_FORM", !mirrored && gemv.a.lines_are_rows);
  kernel.Define("LAST_FORM", mirrored || gemv.a.lines_are_rows);
  kernel.Weight("alpha", gemv.alpha);
  kernel.Weight("beta", gemv.beta);
  kernel.Long("outputs", gemv.outputs->size());
  kernel.Int("conjugated_forms", ConjugatedForms(gemv));
}

Gemv WithOwnTerms(Gemv gemv, RecipeBuilder& recipe) {
  const Operand copy = recipe.AddTemporary(gemv.x.type, {{{gemv.x.layout.extent(0), 1}}});
  PlanCopy(gemv.x, copy, recipe);
  gemv.x = copy;
  return gemv;
}

Operand AddPartialSums(const Gemv& gemv, int64_t parts, RecipeBuilder& recipe) {
  return recipe.AddTemporary(ComputeTypeOf(gemv.y.type), {{{parts * gemv.outputs->size(), 1}}});
}

void PlanSumOfPartials(const Gemv& gemv, const Operand& partial, RecipeBuilder& recipe) {
  const int64_t outputs = gemv.outputs->size();
  const int64_t parts = partial.layout.extent(0) / outputs;
  const Gemv sum{.a = {partial, parts, outputs, parts, outputs, outputs},
                 .y = gemv.y,
                 .alpha = gemv.alpha,
                 .beta = gemv.beta,
                 .outputs = Range{0, outputs},
                 .terms = Range{0, parts}};
  const int group = GroupSize(recipe.device());
  const int most_lanes = PowerOfTwoWithin(group / std::min<int64_t>(outputs, 8), 1, group);
  LaunchGemv(sum, {.lanes = PowerOfTwoWithin(parts / 8, 1, most_lanes), .chunk = parts},
             /*sum_only=*/true, recipe);
}

void PlanGemv(const Gemv& gemv, RecipeBuilder& recipe) {
  Gemv product = gemv;
  product.outputs = gemv.outputs.value_or(Range{0, gemv.y.layout.extent(0)});
  product.terms = gemv.terms.value_or(Range{0, gemv.x.layout.extent(0)});
  product.y = PartOf(gemv.y, *product.outputs);
  recipe.AddFlops(
      (IsComplex(gemv.y.type) ? 8.0 : 2.0) * static_cast<double>(product.outputs->size()) *
      static_cast<double>(std::min(product.terms->size(), gemv.a.before + gemv.a.after + 1)));
  if (PlanStagedGemv(product, recipe) || PlanTiledSymv(product, recipe)) return;

  Gemv first = PairedIfPossible(product, recipe);
  const Sharing sharing = Share(first, recipe);
  if (sharing.splits == 1) {
    LaunchGemv(gemv.in_place ? WithOwnTerms(first, recipe) : first, sharing, /*sum_only=*/false,
               recipe);
    return;
  }
  first.y = AddPartialSums(product, sharing.splits, recipe);
  first.alpha = Factor::Constant(1);
  first.beta = Factor::Constant(0);
  LaunchGemv(first, sharing, /*sum_only=*/false, recipe);
  PlanSumOfPartials(product, first.y, recipe);
}

}  // namespace kiln::blas
