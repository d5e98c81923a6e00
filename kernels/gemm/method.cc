#include "kernels/gemm/method.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "kernels/core/types.h"
#include "kernels/gemm/passes.h"

namespace kiln::gemm {
namespace {

constexpr double kSumPartsMicroseconds = 4;
constexpr double kPartialSumBytesPerMicrosecond = 2.4e6;
constexpr double kMemoryBytesPerMicrosecond = 2.6e6;
constexpr int64_t kShortestPart = 64;

// A method with a number of parts.
struct Candidate {
  const Method* method = nullptr;
  int parts = 1;
  double microseconds = 0;
};

int64_t PartLength(const Product& product, const Method& method, int64_t parts) {
  return RoundUp(CeilDiv(product.k(), parts), method.tile.k);
}

// The share of a rows x columns matrix whose blocks of height x width meet these diagonals.
double ShareOfBlocks(Diagonals diagonals, int64_t rows, int64_t columns, int height, int width) {
  if (!diagonals.IsBounded()) return 1;
  const int64_t across = CeilDiv(columns, width);
  int64_t blocks = 0;
  for (int64_t top = 0; top < rows; top += height) {
    blocks += CeilDiv(std::clamp<int64_t>(top + height + diagonals.high, 0, columns), width) -
              std::clamp<int64_t>(top + diagonals.low, 0, columns) / width;
  }
  return static_cast<double>(blocks) / static_cast<double>(CeilDiv(rows, height) * across);
}

// How many whole tiles the busiest compute unit gets.
double TilesPerUnit(const Product& product, TileSize tile, double copies,
                    const DeviceSpec& device) {
  const double stored = ShareOfBlocks(product.c_stored, product.m(), product.n(), tile.m, tile.n);
  const double mean = std::round(static_cast<double>(tile.CountIn(product)) * stored) * copies /
                      device.compute_units;
  const double nonzero =
      ShareOfBlocks(product.a_nonzero, product.m(), product.k(), tile.m, tile.k) *
      ShareOfBlocks(product.b_nonzero.Transposed(), product.n(), product.k(), tile.n, tile.k);
  // Short tiles fill the gaps that long ones leave.
  return nonzero < 1 ? std::max(1.0, mean * nonzero) : std::ceil(mean);
}

Candidate Estimate(const Product& product, const Method& method, int64_t parts,
                   const RecipeBuilder& recipe) {
  const int64_t length = PartLength(product, method, parts);
  parts = CeilDiv(product.k(), length);
  const Cost& cost = method.cost;
  const auto copies = static_cast<double>(recipe.job().batch * parts);
  const auto steps = static_cast<double>(CeilDiv(length, method.tile.k));
  const double per_unit = TilesPerUnit(product, method.tile, copies, recipe.device());
  const double load = per_unit * (steps * cost.step_load + cost.tile_load);
  const double latency =
      std::ceil(per_unit / cost.resident) * (steps * cost.step_latency + cost.tile_latency);
  const int64_t elements = product.m() * product.n() + (product.m() + product.n()) * product.k();
  const double memory =
      MemoryMicroseconds(static_cast<double>(elements * SizeOf(product.type())), recipe);
  double microseconds = Overlapped({load, latency, memory}) + cost.extra;
  if (parts > 1) {
    const int64_t bytes = product.m() * product.n() * SizeOf(ComputeTypeOf(product.type()));
    microseconds += kSumPartsMicroseconds +
                    copies * static_cast<double>(bytes) / kPartialSumBytesPerMicrosecond;
  }
  return {&method, static_cast<int>(parts), microseconds};
}

// The method with each number of parts that may pay, the fastest first.
std::vector<Candidate> CandidatesOf(const Product& product, const Method& method,
                                    const RecipeBuilder& recipe) {
  const int64_t units = recipe.device().compute_units;
  const int64_t tiles = method.tile.CountIn(product) * std::min(recipe.job().batch, units * 256);
  std::vector<Candidate> candidates = {Estimate(product, method, 1, recipe)};
  for (int64_t per_unit = 1; per_unit <= std::max(4, method.cost.resident);
       per_unit += CeilDiv(per_unit, 3)) {
    const int64_t parts = std::min(units * per_unit / tiles, product.k() / kShortestPart);
    if (parts <= candidates.back().parts) continue;
    const Candidate candidate = Estimate(product, method, parts, recipe);
    if (candidate.parts > candidates.back().parts) candidates.push_back(candidate);
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::microseconds);
  return candidates;
}

// Problems share a tuning if their sizes have the same bit width.
std::string TuningKey(const Product& product, const RecipeBuilder& recipe) {
  const auto size = [](int64_t extent) { return std::bit_floor(static_cast<uint64_t>(extent)); };
  const auto order = [](const Operand& factor) {
    return std::abs(factor.layout.stride(1)) <= std::abs(factor.layout.stride(0)) ? 'r' : 'c';
  };
  return fmt::format("gemm {} {}x{}x{} x{} {}{}{}{}", NameOf(product.type()), size(product.m()),
                     size(product.n()), size(product.k()), recipe.job().batch, order(product.a),
                     order(product.b), product.HasTriangle() ? " triangle" : "",
                     product.math == Math::kTf32 ? " tf32" : "");
}

void PlanInParts(const Product& product, const Candidate& candidate, Workspace& workspace) {
  const Type type = ComputeTypeOf(product.type());
  const int64_t elements = product.m() * product.n();
  Product partial = product;
  partial.parts = candidate.parts;
  partial.part_length = PartLength(product, *candidate.method, candidate.parts);
  partial.part_stride = elements;
  partial.alpha = Coefficient::Constant(1);
  partial.beta = Coefficient::Constant(0);
  partial.epilogue.clear();
  partial.c = {
      .memory = workspace.Reserve(Workspace::Use::kPartialSums,
                                  {.bytes_per_item = candidate.parts * elements * SizeOf(type)}),
      .type = type,
      .layout = Layout::Dense(product.c.layout.Shape()),
      .distance = candidate.parts * elements};
  candidate.method->plan(partial, workspace);
  PlanSumOfParts(product, partial.c.memory, candidate.parts, workspace.recipe());
}

}  // namespace

double Overlapped(std::initializer_list<double> times) {
  double cubes = 0;
  for (const double time : times) cubes += time * time * time;
  return std::cbrt(cubes);
}

double MemoryMicroseconds(double bytes_per_item, const RecipeBuilder& recipe) {
  return bytes_per_item * static_cast<double>(recipe.job().batch) / kMemoryBytesPerMicrosecond;
}

double StoreMicroseconds(const Product& product, TileSize tile, int warps) {
  const auto size = static_cast<double>(SizeOf(product.c.type));
  return tile.MeanRows(product) * tile.MeanColumns(product) * (size + 2.4) / 45e3 + 0.008 * warps;
}

void PlanBestMethod(const Product& product, Workspace& workspace) {
  RecipeBuilder& recipe = workspace.recipe();
  std::vector<Method> methods;
  AddWarpMethods(product, recipe, methods);
  AddWarpgroupMethods(product, recipe, methods);
  if (methods.empty()) AddPortableMethods(product, recipe, methods);

  // The tuner sees each method at its two best numbers of parts.
  std::vector<Candidate> candidates;
  for (const Method& method : methods) {
    const std::vector<Candidate> own = CandidatesOf(product, method, recipe);
    candidates.push_back(own[0]);
    if (own.size() > 1 && own[1].microseconds < 1.3 * own[0].microseconds) {
      candidates.push_back(own[1]);
    }
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::microseconds);
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const Candidate& candidate : candidates) {
    const std::string& name = candidate.method->name;
    names.push_back(candidate.parts == 1 ? name : fmt::format("{}/{}", name, candidate.parts));
  }
  const Candidate& best = candidates[recipe.Choose(TuningKey(product, recipe), std::move(names))];
  if (best.parts > 1) return PlanInParts(PlanCopies(product, recipe), best, workspace);
  best.method->plan(best.method->reads_originals ? product : PlanCopies(product, recipe),
                    workspace);
}

}  // namespace kiln::gemm
