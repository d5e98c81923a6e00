#include "kernels/blas/trsv.h"

#include <algorithm>

#include "kernels/blas/gemv.h"
#include "kernels/blas/map.h"
#include "kernels/blas/trsv.cl.h"
#include "kernels/blas/trsv_exchange.cl.h"
#include "kernels/blas/trsv_warps.cl.h"
#include "kernels/core/types.h"
#include "kernels/emit/ptx.h"

namespace kiln::blas {
namespace {

// a / b, by one correction to a * inverse. Where that does not end in a finite number, it divides.
// As in the reference, a zero stays one even beside a zero pivot.
constexpr std::string_view kQuotient = R"(
T quotient(T a, T b, T inverse) {
  const T rough = times(a, inverse);
  const T fine = multiply_add(multiply_add(-rough, b, a), inverse, rough);
  if (isfinite(real_part(fine) + imaginary_part(fine))) return fine;
  return equals(a, 0) ? a : divide(a, b);
})";

// Bounds the length of a recipe.
constexpr int64_t kMaxPanels = 512;

// How many earlier unknowns a row can have.
int64_t ReachOf(const StoredMatrix& a) {
  return std::min(std::max(a.before, a.after), a.lines - 1);
}

bool IsForward(const StoredMatrix& a) { return (a.after == 0) == a.lines_are_rows; }

BlasKernel StartSolveKernel(std::string name, const Trsv& trsv, RecipeBuilder& recipe) {
  BlasKernel kernel(recipe, std::move(name), trsv.x.type);
  kernel.Matrix("a", trsv.a);
  kernel.Vector("x", trsv.x, Access::kReadWrite, /*exclusive=*/false);
  kernel.Long("n", trsv.a.lines);
  kernel.Long("reach", ReachOf(trsv.a));
  kernel.Int("forward", IsForward(trsv.a));
  kernel.Int("conjugated", trsv.a.conjugate);
  kernel.Int("unit_diagonal", trsv.unit_diagonal);
  return kernel;
}

// One work-group solves a panel of steps between two products over the whole device.
void PlanByPanels(const Trsv& trsv, RecipeBuilder& recipe) {
  constexpr int kPanel = 256;
  constexpr int kSmallGroup = 64;
  // Of a narrow band, which needs no such products.
  constexpr int64_t kBandPanel = 8192;
  const auto& [a, x, unit_diagonal] = trsv;
  const int64_t n = a.lines;
  const int64_t reach = ReachOf(a);
  const bool narrow = reach <= kPanel;
  const int64_t panel =
      std::max<int64_t>(narrow ? kBandPanel : kPanel, RoundUp(CeilDiv(n, kMaxPanels), kPanel));
  const DeviceSpec& device = recipe.device();
  // A smaller group meets its barriers sooner, and leaves room for more items of a batch.
  const int group = std::min(GroupSize(device), reach < kSmallGroup ? kSmallGroup : kPanel);
  const int64_t ahead =
      device.family == Family::kCpu ? 1 : 128 / std::max<int64_t>(SizeOf(x.type), 8);
  const auto rows_of = [&](int64_t begin, int64_t end) {
    return IsForward(trsv.a) ? Range{begin, end} : Range{n - end, n - begin};
  };

  for (int64_t first = 0; first < n; first += panel) {
    const int64_t end = std::min(first + panel, n);
    if (!narrow && first > 0) {
      PlanGemv({.a = a,
                .x = x,
                .y = x,
                .alpha = Factor::Constant(-1),
                .beta = Factor::Constant(1),
                .outputs = rows_of(first, end),
                .terms = rows_of(std::max<int64_t>(first - reach, 0), first)},
               recipe);
    }
    BlasKernel kernel = StartSolveKernel("trsv", trsv, recipe);
    kernel.Define("GROUP", group);
    kernel.Define("AHEAD", std::min<int64_t>(ahead, group));
    kernel.Include(kQuotient);
    kernel.Long("known", narrow ? 0 : first);
    kernel.Long("first", first);
    kernel.Long("end", end);
    kernel.Int("by_rows", a.lines_are_rows);
    kernel.body().Text(cl_text::trsv);
    kernel.Launch({group});
    recipe.AddFlops(static_cast<double>(end - first) * static_cast<double>(std::min(reach, panel)));
  }
}

void PlanByWarps(const Trsv& trsv, RecipeBuilder& recipe) {
  constexpr int64_t kBlock = 32;
  // The blocks that local memory keeps, and so the reach of a solve by one work-group.
  constexpr int64_t kRing = 16;
  // They take about a millisecond, after which other jobs get their turn.
  constexpr int64_t kLaunchBlocks = 1024;
  constexpr int64_t kWarpsPerUnit = 32;
  const Type type = ComputeTypeOf(trsv.x.type);
  const int64_t n = trsv.a.lines;
  const int64_t blocks = CeilDiv(n, kBlock);
  const bool across_groups = ReachOf(trsv.a) >= kRing * kBlock;
  // An item's warps take turns, so in a large batch they had better work on different items.
  const int64_t spare_warps = kWarpsPerUnit * recipe.device().compute_units / recipe.job().batch;
  const int most_warps = PowerOfTwoWithin(spare_warps, 1, SizeOf(type) > 8 ? 4 : 8);
  const int warps = across_groups ? 4 : PowerOfTwoWithin(2 * blocks - 1, 1, most_warps);
  const int64_t launch_blocks = RoundUp(CeilDiv(blocks, kMaxPanels), kLaunchBlocks);
  const int64_t group_blocks = across_groups ? warps : launch_blocks;
  std::optional<Operand> published;
  if (across_groups) {
    published = recipe.AddTemporary(type, {{{n, 1}}});
    PlanScale(*published, Factor::Constant(0), recipe);
  }
  for (int64_t first = 0; first < blocks; first += launch_blocks) {
    BlasKernel kernel = StartSolveKernel("trsv_warps", trsv, recipe);
    kernel.Include(emit::PtxFunctions(Capability::kPtx));
    kernel.Include(IsDouble(type) ? "typedef ulong Word;" : "typedef uint Word;");
    kernel.Include(cl_text::trsv_exchange);
    kernel.Include(fmt::format("typedef {} Element;", emit::StorageName(trsv.x.type)));
    kernel.Fetching("a");
    kernel.Define("WARPS", warps);
    kernel.Define("RING", across_groups || blocks <= warps ? warps : kRing);
    kernel.Define("BY_ROWS", trsv.a.lines_are_rows);
    kernel.Define("ACROSS_GROUPS", across_groups);
    if (published) {
      kernel.Pointer("published", published->memory, type, Access::kReadWrite, 0, false);
    }
    kernel.Long("first_block", first);
    kernel.Long("group_blocks", group_blocks);
    kernel.Batch();
    kernel.body().Text(cl_text::trsv_warps);
    kernel.Launch(
        {.group_size = 32 * warps,
         .groups_per_unit = CeilDiv(std::min(launch_blocks, blocks - first), group_blocks)});
  }
  recipe.AddFlops(static_cast<double>(n) * static_cast<double>(ReachOf(trsv.a)));
}

}  // namespace

bool SolvesByWarps(const DeviceSpec& device) {
  return device.family == Family::kHopper && device.Has(Capability::kPtx) &&
         device.local_bytes >= kLargeLocalBytes;
}

void PlanTrsv(const Trsv& trsv, RecipeBuilder& recipe) {
  // The warps multiply by a band's zeros, which in a diagonal matrix would spread an infinity.
  const bool by_warps = SolvesByWarps(recipe.device()) && ReachOf(trsv.a) > 0;
  (by_warps ? PlanByWarps : PlanByPanels)(trsv, recipe);
}

}  // namespace kiln::blas
