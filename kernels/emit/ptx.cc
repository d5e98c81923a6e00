#include "kernels/emit/ptx.h"

#include <fmt/core.h>

#include "kernels/core/recipe.h"
#include "kernels/core/types.h"
#include "kernels/emit/ptx_bulk.cl.h"
#include "kernels/emit/ptx_mma.cl.h"
#include "kernels/emit/ptx_tensor_map.cl.h"
#include "kernels/emit/ptx_warp.cl.h"
#include "kernels/emit/ptx_wgmma.cl.h"

namespace kiln::emit {

std::string_view PtxFunctions(Capability capability) {
  static const std::string wgmma =
      fmt::format("#define SM_90A \"{}\"\n{}", kSm90aMarker, cl_text::ptx_wgmma);
  switch (capability) {
    case Capability::kPtx:
      return cl_text::ptx_warp;
    case Capability::kMma:
      return cl_text::ptx_mma;
    case Capability::kBulkCopy:
      return cl_text::ptx_bulk;
    case Capability::kWgmma:
      return wgmma;
    case Capability::kTensorMap:
      return cl_text::ptx_tensor_map;
    default:
      return {};
  }
}

std::string WgmmaMacro(const WgmmaShape& shape) {
  const int sums = shape.columns / 2;
  std::string registers;
  std::string operands;
  for (int sum = 0; sum < sums; ++sum) {
    const std::string_view comma = sum == 0 ? "" : ", ";
    const bool new_line = sum % 8 == 0;
    registers += fmt::format("{}{}%{}", comma, new_line ? "\" \\\n    \"" : "", sum);
    operands += fmt::format("{}{}\"+f\"(d[{}])", comma, new_line ? "\\\n    " : "", sum);
  }
  return fmt::format(R"(#define wgmma(d, a, b, keep) __asm__ volatile( \
    "{{ .reg .b64 da, db; mov.b64 da, {{%{3}, %{4}}}; mov.b64 db, {{%{5}, %{6}}};\n" \
    SM_90A "wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {{{2}}}, " \
    "da, db, %{7}, 1, 1, {8:d}, {9:d};\n}}" : {10} \
    : "r"((a).x), "r"((a).y), "r"((b).x), "r"((b).y), "n"(keep))
)",
                     shape.columns, NameOf(shape.type), registers, sums, sums + 1, sums + 2,
                     sums + 3, sums + 4, !shape.a_by_terms, !shape.b_by_terms, operands);
}

}  // namespace kiln::emit
