#include "kernels/gemm/product_kernel.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "kernels/core/types.h"
#include "kernels/emit/arithmetic.h"
#include "kernels/emit/operand_access.h"
#include "kernels/emit/pointwise.h"
#include "kernels/emit/ptx.h"
#include "kernels/gemm/divisor.cl.h"
#include "kernels/gemm/find_tile.cl.h"
#include "kernels/gemm/store_fragments.cl.h"
#include "kernels/gemm/store_sums.cl.h"
#include "kernels/gemm/verdict.cl.h"

namespace kiln::gemm {
namespace {

bool CanStorePairs(const Operand& c, int64_t part_stride, const RecipeBuilder& recipe) {
  return SizeOf(c.type) <= 8 && c.type != Type::kC32 && !c.imaginary && !c.conjugate &&
         c.layout.stride(1) == 1 && c.layout.stride(0) % 2 == 0 && part_stride % 2 == 0 &&
         recipe.IsAligned(c, 2 * SizeOf(c.type));
}

void DeclarePairStore(emit::KernelBuilder& kernel, Type type) {
  const std::string_view pair = IsComplex(type) ? "float4" : IsDouble(type) ? "double2" : "float2";
  if (SizeOf(type) > 2) {
    kernel.Define("C_STORE_PAIR(index, first, second)",
                  fmt::format("*(global {0}*)(c + (index)) = ({0})(first, second)", pair));
    return;
  }
  kernel.Define(
      "C_STORE_PAIR(index, first, second)",
      fmt::format("*(global uint*)(c + (index)) = narrow_pair_{}(first, second)", NameOf(type)));
}

void DeclareEpilogue(emit::KernelBuilder& kernel, const Product& product) {
  const emit::PointwiseChain chain(kernel, "step", product.epilogue, ComputeTypeOf(product.type()));
  const std::string result = chain.Apply("(x)", "item", [&](int step, const Layout& layout) {
    const std::string rows = kernel.Long(fmt::format("step{}_row_stride", step), layout.stride(0));
    const std::string columns =
        kernel.Long(fmt::format("step{}_column_stride", step), layout.stride(1));
    return fmt::format("(row) * {} + (column) * {}", rows, columns);
  });
  kernel.Define("EPILOGUE(x, row, column)",
                emit::Convert(result, chain.result_type(), product.c.type));
}

void DeclareTiles(emit::KernelBuilder& kernel, const Product& product, TileSize tile) {
  kernel.Define("TILE_M", tile.m);
  kernel.Define("TILE_N", tile.n);
  kernel.Define("TILE_K", tile.k);
  kernel.Long("k", product.k());
  const bool on_cpu = kernel.recipe().device().family == Family::kCpu;
  const int64_t rows = CeilDiv(product.m(), tile.m);
  const int64_t columns = CeilDiv(product.n(), tile.n);
  // Tiles that run together lie in a band of this many rows, and so share factors in the cache.
  // Under a triangular b the columns differ in length, and the long ones must all start early.
  const int64_t band = product.b_nonzero.IsBounded() && !on_cpu ? 64 : tile.n > tile.m ? 16 : 8;
  kernel.Define("BAND_ROWS", band);
  kernel.Int("tile_rows", static_cast<int32_t>(rows));
  kernel.Int("tile_columns", static_cast<int32_t>(columns));
  DeclareDivisor(kernel, "tiles_per_item", rows * columns * product.parts);
  DeclareDivisor(kernel, "tiles_per_part", rows * columns);
  DeclareDivisor(kernel, "tiles_per_band", std::min(band, rows) * columns);
  DeclareDivisor(kernel, "last_band_rows", (rows - 1) % band + 1);
  kernel.Include(cl_text::find_tile);
  kernel.Long("part_length", product.part_length);
  DeclareNonzeroDiagonals(kernel, product);
  kernel.Batch();
  kernel.body().Text(R"(const Tiling tiling = {
    tile_rows, tile_columns, tiles_per_item, tiles_per_part, tiles_per_band, last_band_rows,
    k, part_length, a_low, a_high, b_low, b_high, c_low, c_high};
const uint tiles = (uint)batch * tiles_per_item.value;)");
  kernel.recipe().LimitSlice(std::numeric_limits<int32_t>::max() / tile.CountIn(product));
}

}  // namespace

int64_t TileSize::CountIn(const Product& product) const {
  return CeilDiv(product.m(), m) * CeilDiv(product.n(), n) * product.parts;
}

double TileSize::MeanRows(const Product& product) const {
  return static_cast<double>(product.m()) / static_cast<double>(CeilDiv(product.m(), m));
}

double TileSize::MeanColumns(const Product& product) const {
  return static_cast<double>(product.n()) / static_cast<double>(CeilDiv(product.n(), n));
}

void DeclareValues(emit::KernelBuilder& kernel, Type type) {
  emit::IncludeArithmetic(kernel, type);
  kernel.Include(fmt::format(R"(typedef {0} value;
typedef {1} real;
#define IS_COMPLEX {2:d}
#define IS_DOUBLE {3:d}
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define ONE ((value)({4}))
#define MUL mul_{0}
#define MAD mad_{0}
#define INLINE static inline __attribute__((always_inline)))",
                             emit::ValueName(type), emit::ValueName(RealOf(type)), IsComplex(type),
                             IsDouble(type), IsComplex(type) ? "1, 0" : "1"));
}

void DeclareDivisor(emit::KernelBuilder& kernel, const std::string& name, int64_t value) {
  const int bits = std::bit_width<uint64_t>(value - 1);
  const int64_t inverse = CeilDiv(int64_t{1} << (31 + bits), value);
  kernel.Include(cl_text::divisor);
  kernel.Long(name + "_parts", static_cast<int64_t>(static_cast<uint64_t>(inverse) << 32) | value);
  kernel.Int(name + "_bits", bits);
  kernel.body().Line("const Divisor {0} = {{{0}_parts, {0}_parts >> 32, {0}_bits}};", name);
}

void DeclareMatrix(emit::KernelBuilder& kernel, const std::string& name, const Operand& matrix,
                   Access access, Type type) {
  const emit::OperandAccess elements(kernel, name, matrix, access);
  kernel.Long(name + "_row_stride", matrix.layout.stride(0));
  kernel.Long(name + "_column_stride", matrix.layout.stride(1));
  const std::string prefix = absl::AsciiStrToUpper(name);
  kernel.Define(prefix + "_START(item)", elements.ItemStart("item"));
  kernel.Define(prefix + "_INDEX(row, column)",
                fmt::format("((row) * {0}_row_stride + (column) * {0}_column_stride)", name));
  kernel.Define(prefix + "_LOAD(index)", emit::Convert(elements.Load("index"), matrix.type, type));
  if (access == Access::kRead) return;
  kernel.Define(prefix + "_STORE(index, element)", elements.Store("index", "(element)"));
}

void DeclareFactors(emit::KernelBuilder& kernel, const Product& product) {
  const Type type = product.type();
  const auto declare = [&](const std::string& name, Operand factor) {
    kernel.Scalar(name + "_sign", Coefficient::Constant(factor.conjugate ? -1 : 1), RealOf(type));
    factor.conjugate = false;
    DeclareMatrix(kernel, name, factor, Access::kRead, type);
    const std::string prefix = absl::AsciiStrToUpper(name);
    kernel.Define(prefix + "_FACTOR(index)",
                  IsComplex(type)
                      ? fmt::format("({}_LOAD(index) * (value)(1, {}_sign))", prefix, name)
                      : prefix + "_LOAD(index)");
  };
  declare("a", product.a);
  declare("b", product.b);
}

void DeclareNonzeroDiagonals(emit::KernelBuilder& kernel, const Product& product) {
  kernel.Long("a_low", product.a_nonzero.low);
  kernel.Long("a_high", product.a_nonzero.high);
  kernel.Long("b_low", product.b_nonzero.low);
  kernel.Long("b_high", product.b_nonzero.high);
}

void DeclareSplitFlags(emit::KernelBuilder& kernel, const SplitFlags& flags) {
  kernel.Pointer("flags", flags.memory, Type::kF32, Access::kRead);
  kernel.Int("flags_per_item", flags.per_item);
  kernel.Include(emit::PtxFunctions(Capability::kPtx));
  kernel.Include(cl_text::verdict);
}

void DeclareOutput(emit::KernelBuilder& kernel, const Product& product) {
  const Operand& c = product.c;
  DeclareValues(kernel, product.type());
  // A CPU compiles slowly and tests bounds cheaply, so there one kernel serves both cases.
  const bool on_cpu = kernel.recipe().device().family == Family::kCpu;
  kernel.Define("HAS_TRIANGLE", on_cpu || product.HasTriangle());
  kernel.Define("C_STEP", on_cpu || c.layout.stride(1) != 1 ? "c_column_stride" : "1");
  kernel.Define("IS_RESULT_COMPLEX", IsComplex(c.type));
  kernel.Include(fmt::format("typedef {} result;", emit::ValueName(c.type)));
  kernel.Int("m", static_cast<int32_t>(product.m()));
  kernel.Int("n", static_cast<int32_t>(product.n()));
  kernel.Scalar("alpha", product.alpha, product.type());
  kernel.Scalar("beta", product.beta, product.type());
  DeclareMatrix(kernel, "c", c, Access::kReadWrite, product.type());
  // Pointers to a work-item's first element take the place of c's own, which saves instructions.
  std::string find;
  std::string start;
  for (const char* name : {"c", "c_imaginary"}) {
    const std::string_view stored = emit::StorageName(c.imaginary ? RealOf(c.type) : c.type);
    find += fmt::format("global {0}* {1}_found = {1} + (index); ", stored, name);
    // NVIDIA's compiler would otherwise go back to c's own.
    if (kernel.recipe().device().Has(Capability::kPtx)) {
      find += fmt::format(R"(__asm__("" : "+l"({}_found)); )", name);
    }
    start += fmt::format("global {0}* {1} = {1}_found; ", stored, name);
    if (!c.imaginary) break;
  }
  kernel.Define("C_FIND(index)", find);
  kernel.Define("C_START_THERE", start);
  kernel.Long("c_low", product.c_stored.low);
  kernel.Long("c_high", product.c_stored.high);
  kernel.Long("real_diagonal", product.real_diagonal);
  kernel.Long("part_stride", product.part_stride);
  DeclareEpilogue(kernel, product);
}

void DeclareFragmentStore(emit::KernelBuilder& kernel, const Product& product, int rows,
                          int columns, bool holds_pairs, bool has_room) {
  kernel.Define("WARP_M", rows);
  kernel.Define("WARP_N", columns);
  const Type type = product.c.type;
  const bool is_narrow = SizeOf(type) == 2;
  const bool pairs = holds_pairs && CanStorePairs(product.c, product.part_stride, kernel.recipe());
  if (pairs) DeclarePairStore(kernel, type);
  if (pairs && !is_narrow) {
    kernel.Define("STRIP_SIZE", 1);
    return;
  }
  const int run = pairs ? 2 : 1;
  // Rotating rows pays where it spares many 16-bit stores their partial sectors.
  const int strip_columns =
      std::min(columns, is_narrow && !pairs && columns >= 128 && has_room ? 128 : 32 * run);
  const int strip_rows = IsComplex(type) || strip_columns > 32 || columns > 32 ? 8 : 16;
  // The padding puts a fragment's rows in different banks.
  const int pitch = strip_columns + (product.type() == Type::kC128 ? 1 : 8);
  kernel.Define("STRIP_RUN", run);
  kernel.Define("STRIP_ROWS", strip_rows);
  kernel.Define("STRIP_COLUMNS", strip_columns);
  kernel.Define("STRIP_PITCH", pitch);
  kernel.Define("STRIP_SIZE", strip_rows * pitch);
}

emit::KernelBuilder StartProductKernel(std::string_view kind, const Product& product, TileSize tile,
                                       RecipeBuilder& recipe) {
  emit::KernelBuilder kernel(recipe, fmt::format("gemm_{}_{}", kind, NameOf(product.type())));
  DeclareOutput(kernel, product);
  DeclareTiles(kernel, product, tile);
  return kernel;
}

void WriteBody(emit::KernelBuilder& kernel, std::string_view text) {
  const std::string fragments = absl::StrReplaceAll(
      std::string(text),
      {{"#include \"store_fragments.cl\"\n", std::string(cl_text::store_fragments)}});
  kernel.body().Text(absl::StrReplaceAll(
      fragments, {{"#include \"store_sums.cl\"\n", std::string(cl_text::store_sums)}}));
}

}  // namespace kiln::gemm
