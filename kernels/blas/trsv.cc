#include <algorithm>

#include "kernels/blas/gemv.h"
#include "kernels/blas/trsv.cl.h"
#include "kernels/core/types.h"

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

// The steps that one work-group solves between two products over the whole device.
constexpr int kPanel = 256;
constexpr int kSmallGroup = 64;
// The steps of a narrow band in one launch, which needs no such products.
constexpr int64_t kBandPanel = 8192;
constexpr int64_t kMaxPanels = 512;

}  // namespace

void PlanTrsv(const StoredMatrix& a, bool unit_diagonal, const Operand& x, RecipeBuilder& recipe) {
  const int64_t n = a.lines;
  const int64_t reach = std::min(std::max(a.before, a.after), n - 1);
  const bool forward = (a.after == 0) == a.lines_are_rows;
  const bool narrow = reach <= kPanel;
  const int64_t panel =
      std::max<int64_t>(narrow ? kBandPanel : kPanel, RoundUp(CeilDiv(n, kMaxPanels), kPanel));
  const DeviceSpec& device = recipe.device();
  // A smaller group meets its barriers sooner, and leaves room for more items of a batch.
  const int group = std::min(GroupSize(device), reach < kSmallGroup ? kSmallGroup : kPanel);
  const int64_t ahead =
      device.family == Family::kCpu ? 1 : 128 / std::max<int64_t>(SizeOf(x.type), 8);
  const auto rows_of = [&](int64_t begin, int64_t end) {
    return forward ? Range{begin, end} : Range{n - end, n - begin};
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
    BlasKernel kernel(recipe, "trsv", x.type);
    kernel.Define("GROUP", group);
    kernel.Define("AHEAD", std::min<int64_t>(ahead, group));
    kernel.Include(kQuotient);
    kernel.Matrix("a", a);
    kernel.Vector("x", x, Access::kReadWrite, /*exclusive=*/false);
    kernel.Long("n", n);
    kernel.Long("reach", reach);
    kernel.Long("known", narrow ? 0 : first);
    kernel.Long("first", first);
    kernel.Long("end", end);
    kernel.Int("forward", forward ? 1 : 0);
    kernel.Int("by_rows", a.lines_are_rows ? 1 : 0);
    kernel.Int("conjugated", a.conjugate ? 1 : 0);
    kernel.Int("unit_diagonal", unit_diagonal ? 1 : 0);
    kernel.body().Text(cl_text::trsv);
    kernel.Launch({group});
    recipe.AddFlops(static_cast<double>(end - first) * static_cast<double>(std::min(reach, panel)));
  }
}

}  // namespace kiln::blas
