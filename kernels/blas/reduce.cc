#include "kernels/blas/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/blas/reduce.cl.h"
#include "kernels/blas/reduce_index.cl.h"
#include "kernels/blas/reduce_norm.cl.h"
#include "kernels/blas/reduce_sum.cl.h"
#include "kernels/core/types.h"

namespace kiln::blas {
namespace {

using Kind = Reduce::Kind;

// Room for the State of any reduction.
constexpr int64_t kStateBytes = 32;

// One launch: from the elements or from the states of an earlier one, to states or to the result.
struct Pass {
  int64_t n = 0;
  int64_t splits = 1;
  int unroll = 4;
  std::optional<Memory> from;
  std::optional<Memory> to;
};

Type ArithmeticType(const Reduce& reduce) {
  if (!IsDouble(reduce.result.type)) return ComputeTypeOf(reduce.x.type);
  return IsComplex(reduce.x.type) ? Type::kC128 : Type::kF64;
}

void IncludeState(BlasKernel& kernel, Kind kind, Type type) {
  if (kind != Kind::kNorm) {
    kernel.Include(kind == Kind::kSum ? cl_text::reduce_sum : cl_text::reduce_index);
    return;
  }
  // Between the thresholds, 2^44 squares can be summed, and none loses a bit.
  constexpr std::array kNames = {"SMALL", "LARGE", "UP", "DOWN"};
  const std::array exponents =
      IsDouble(type) ? std::array{-511, 486, 563, -538} : std::array{-50, 40, 86, -88};
  for (size_t i = 0; i < kNames.size(); ++i) {
    kernel.Define(kNames.at(i), emit::Literal(std::ldexp(1.0, exponents.at(i)), type));
  }
  kernel.Define("R4", fmt::format("{}4", emit::ValueName(RealOf(type))));
  kernel.Include(cl_text::reduce_norm);
}

void DeclareElements(BlasKernel& kernel, const Reduce& reduce, bool long_vectors) {
  const auto declare = [&](const std::string& name, const Operand& vector) {
    if (long_vectors && vector.layout.stride(0) == 1) {
      kernel.Array(name, vector, Access::kRead);
      kernel.Define(name + "_step", 1);
    } else {
      kernel.Vector(name, vector, Access::kRead);
    }
    return fmt::format("{0}_load({0}_start(item) + (i) * {0}_step)", name);
  };
  const std::string x = declare("x", reduce.x);
  const std::string y = reduce.y ? declare("y", *reduce.y) : "0";
  kernel.Include(fmt::format("T term_at(T x, T y) {{ return {}; }}", reduce.term));
  kernel.Define("Loaded", "T");
  kernel.Define("LOAD(i)", fmt::format("term_at({}, {})", x, y));
  kernel.Define("TERM", "term_of");
}

void LaunchPass(const Reduce& reduce, const Pass& pass, RecipeBuilder& recipe) {
  const Type type = ArithmeticType(reduce);
  const int group = GroupSize(recipe.device());
  const int lanes = PowerOfTwoWithin(
      std::max(pass.n / (2 * pass.unroll), std::min<int64_t>(pass.n / 4, 8)), 1, group);
  BlasKernel kernel(recipe, pass.from ? "reduce_finish" : "reduce", type);
  kernel.Define("GROUP", group);
  kernel.Define("UNROLL", pass.unroll);
  IncludeState(kernel, reduce.kind, type);
  if (pass.from) {
    kernel.Pointer("parts", *pass.from, Type::kI64, Access::kRead);
    kernel.Define("Loaded", "State");
    kernel.Define("LOAD(i)", "((global const State*)parts)[item * n + (i)]");
    kernel.Define("TERM(state, i)", "(state)");
  } else {
    DeclareElements(kernel, reduce, /*long_vectors=*/pass.to.has_value());
  }
  if (pass.to) {
    kernel.Pointer("parts", *pass.to, Type::kI64, Access::kWrite);
    kernel.Define("STORE(state)", "((global State*)parts)[item * splits + split] = state");
  } else {
    const emit::OperandAccess result(kernel, "result", reduce.result, Access::kWrite);
    const Type found = reduce.kind == Kind::kIndex ? Type::kI64 : type;
    kernel.Define("STORE(state)",
                  result.Store(result.ItemStart("item"),
                               emit::Convert("result_of(state)", found, reduce.result.type)));
  }
  kernel.Long("n", pass.n);
  kernel.Int("splits", static_cast<int32_t>(pass.splits));
  kernel.Int("lane_bits", Log2(lanes));
  kernel.Batch();
  kernel.body().Text(cl_text::reduce);
  kernel.Launch({group, 1, group / lanes, pass.splits});
}

}  // namespace

void PlanReduce(const Reduce& reduce, RecipeBuilder& recipe) {
  const DeviceSpec& device = recipe.device();
  const int64_t n = reduce.x.layout.extent(0);
  const int64_t group = GroupSize(device);
  recipe.AddFlops(2.0 * static_cast<double>(n));
  // A second launch costs about as much as this many steps of one work-group.
  constexpr int64_t kSteps = 64;
  if (n <= group * kSteps) {
    const int unroll =
        device.family == Family::kCpu ? 2 : PowerOfTwoWithin(32 / SizeOf(reduce.x.type), 4, 8);
    LaunchPass(reduce, {.n = n, .unroll = unroll}, recipe);
    return;
  }
  constexpr std::array<std::array<int, 2>, 4> kTactics = {{{32, 24}, {64, 24}, {32, 8}, {64, 8}}};
  const auto [bytes, groups] = kTactics.at(recipe.Choose(
      fmt::format("reduce {}", NameOf(reduce.x.type)),
      {"32 bytes 24 groups", "64 bytes 24 groups", "32 bytes 8 groups", "64 bytes 8 groups"}));
  const int unroll = PowerOfTwoWithin(bytes / SizeOf(reduce.x.type), 2, 16);
  const int64_t splits = std::min(CeilDiv(n, group * 32), int64_t{device.compute_units} * groups);
  const Memory parts = recipe.AddScratch({.bytes_per_item = splits * kStateBytes});
  LaunchPass(reduce, {.n = n, .splits = splits, .unroll = unroll, .to = parts}, recipe);
  LaunchPass(reduce, {.n = splits, .from = parts}, recipe);
}

}  // namespace kiln::blas
