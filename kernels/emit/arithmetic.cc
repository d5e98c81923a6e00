#include "kernels/emit/arithmetic.h"

#include "kernels/core/types.h"

namespace kiln::emit {
namespace {

constexpr std::string_view kRealArithmetic = R"(
{0} mul_{0}({0} a, {0} b) {{ return a * b; }}
{0} mulc_{0}({0} a, {0} b) {{ return a * b; }}
{0} mad_{0}({0} a, {0} b, {0} c) {{ return a * b + c; }}
{0} conj_{0}({0} a) {{ return a; }}
{0} norm_{0}({0} a) {{ return a * a; }}
)";

constexpr std::string_view kComplexArithmetic = R"(
{0} mul_{0}({0} a, {0} b) {{ return ({0})(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }}
{0} mulc_{0}({0} a, {0} b) {{ return ({0})(a.x * b.x + a.y * b.y, a.y * b.x - a.x * b.y); }}
{0} mad_{0}({0} a, {0} b, {0} c) {{
  return ({0})(a.x * b.x + (c.x - a.y * b.y), a.x * b.y + (a.y * b.x + c.y));
}}
{0} conj_{0}({0} a) {{ return ({0})(a.x, -a.y); }}
{1} norm_{0}({0} a) {{ return a.x * a.x + a.y * a.y; }}
)";

constexpr std::string_view kF16 = R"(
float widen_f16(ushort bits) { return vload_half(0, (const half*)&bits); }
ushort narrow_f16(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (half*)&bits);
  return bits;
}
)";

// One instruction each, with no private variable whose address is taken.
constexpr std::string_view kF16ByPtx = R"(
float widen_f16(ushort bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
ushort narrow_f16(float value) {
  ushort bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
)";

constexpr std::string_view kC32 = R"(
float2 widen_c32(ushort2 bits) { return (float2)(widen_f16(bits.x), widen_f16(bits.y)); }
ushort2 narrow_c32(float2 value) { return (ushort2)(narrow_f16(value.x), narrow_f16(value.y)); }
)";

constexpr std::string_view kBf16 = R"(
float widen_bf16(ushort bits) { return as_float((uint)bits << 16); }
ushort narrow_bf16(float value) {
  const uint bits = as_uint(value);
  // Rounding a NaN could carry into its sign, or leave an infinity.
  return (ushort)((isnan(value) ? bits | 0x400000u : bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);
}
)";

constexpr std::string_view kBf16ByPtx = R"(
float widen_bf16(ushort bits) { return as_float((uint)bits << 16); }
ushort narrow_bf16(float value) {
  ushort bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
)";

bool IsNarrow(Type type) { return ComputeTypeOf(type) != type; }

}  // namespace

void IncludeArithmetic(KernelBuilder& kernel, Type type) {
  kernel.Include(IsComplex(type)
                     ? fmt::format(kComplexArithmetic, ValueName(type), ValueName(RealOf(type)))
                     : fmt::format(kRealArithmetic, ValueName(type)));
}

void IncludeNarrowing(KernelBuilder& kernel, Type type) {
  const bool by_ptx = kernel.recipe().device().Has(Capability::kPtx);
  if (RealOf(type) == Type::kF16) kernel.Include(by_ptx ? kF16ByPtx : kF16);
  if (type == Type::kC32) kernel.Include(kC32);
  if (type == Type::kBF16) kernel.Include(by_ptx ? kBf16ByPtx : kBf16);
}

std::string Widen(std::string_view stored, Type type) {
  return IsNarrow(type) ? fmt::format("widen_{}({})", NameOf(type), stored) : std::string(stored);
}

std::string Narrow(std::string_view value, Type type) {
  return IsNarrow(type) ? fmt::format("narrow_{}({})", NameOf(type), value) : std::string(value);
}

}  // namespace kiln::emit
