#include "kernels/fft/twiddles.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "kernels/core/types.h"
#include "kernels/fft/numbers.h"

namespace kiln::fft {
namespace {

// Longer tables would crowd the first-level cache.
constexpr int64_t kMaxRootTable = 2048;
// A tile reads only a short run of these.
constexpr int64_t kMaxMultiples = 8192;
// Tables hold the powers that have one digit in this base, and the others are products of those.
constexpr int kPowerBase = 4;

Value RootEntry(Code& code, int64_t order, int64_t step, int64_t count, const Index& index) {
  const Table table = ComplexTable(
      fmt::format("roots {} {}", order, step), code.type(), count,
      [=] { return [=](int64_t i) { return std::complex<double>(UnitRoot(i * step, order)); }; });
  return fmt::format("{}[{}]", code.TablePointer("roots", table, code.type()), index.Text());
}

Value LookUpRoot(Code& code, int64_t order, const Index& exponent) {
  if (exponent.IsConstant()) {
    return code.Constant(std::complex<double>(UnitRoot(exponent.constant(), order)));
  }
  const Index reduced = code.Remainder(exponent, order);
  if (reduced.High() < kMaxRootTable) {
    const int64_t count = std::bit_ceil(static_cast<uint64_t>(reduced.High()) + 1);
    return code.Let("w", RootEntry(code, order, 1, count, reduced));
  }
  const int64_t fine = int64_t{1} << std::bit_width(static_cast<uint64_t>(order)) / 2;
  const Index variable = code.Integer("e", reduced.Text(), 0, reduced.High());
  const Value coarse_root =
      RootEntry(code, order, fine, CeilDiv(order, fine), code.Quotient(variable, fine));
  const Value fine_root = RootEntry(code, order, 1, fine, code.Remainder(variable, fine));
  return code.Let("w", code.Times(coarse_root, fine_root));
}

// W(order)^(step * index), from tables in which neighbouring indices lie side by side.
Value RootOfMultiple(Code& code, int64_t order, int64_t step, const Index& index) {
  if (index.IsConstant() || index.Low() < 0) return LookUpRoot(code, order, index * step);
  const auto count = static_cast<int64_t>(index.High()) + 1;
  if (count <= kMaxMultiples) return code.Let("w", RootEntry(code, order, step, count, index));
  const int64_t fine = int64_t{1} << std::bit_width(static_cast<uint64_t>(count)) / 2;
  const Value coarse_root =
      RootEntry(code, order, step * fine, CeilDiv(count, fine), code.Quotient(index, fine));
  const Value fine_root = RootEntry(code, order, step, fine, code.Remainder(index, fine));
  return code.Let("w", code.Times(coarse_root, fine_root));
}

// The value of the lowest digit of k that is not zero.
int LowestPart(int k) {
  int unit = 1;
  while (k / unit % kPowerBase == 0) unit *= kPowerBase;
  return k % (unit * kPowerBase);
}

// first * w^k, where `power(j)` gives w^j for each j that has one digit in kPowerBase.
Value Power(Code& code, const Value& first, int k, const std::function<Value(int)>& power) {
  if (k == 0) return first;
  const int low = LowestPart(k);
  const Value rest = Power(code, first, k - low, power);
  return code.Let("w", code.Times(rest, power(low)));
}

std::vector<int> StoredPowers(int radix) {
  std::vector<int> powers;
  for (int k = 1; k < radix; ++k) {
    if (LowestPart(k) == k) powers.push_back(k);
  }
  return powers;
}

template <typename T>
void Fill(std::span<std::byte> bytes, int64_t count, const TableEntries& entries) {
  for (int64_t i = 0; i < count; ++i) {
    const std::complex<T> entry(entries(i));
    std::memcpy(&bytes[i * sizeof(entry)], &entry, sizeof(entry));
  }
}

}  // namespace

Table ComplexTable(const std::string& key, Type type, int64_t count,
                   std::function<TableEntries()> make) {
  return {.key = fmt::format("fft {} {} x{}", key, NameOf(type), count),
          .bytes = count * SizeOf(type),
          .fill = [type, count, make = std::move(make)](std::span<std::byte> bytes) {
            (IsDouble(type) ? Fill<double> : Fill<float>)(bytes, count, make());
          }};
}

Value Root(Code& code, int64_t order, const Index& exponent) {
  const auto least = static_cast<int64_t>(exponent.Low());
  const Value varying = LookUpRoot(code, order, exponent - least);
  return code.Let("w", code.Times(varying, LookUpRoot(code, order, least)));
}

Value RootOfProduct(Code& code, int64_t order, Index a, Index b, const Point& point) {
  // From turn to turn, one factor rises from its variables or falls from a mirror image's start.
  const int64_t advance = point.turn * point.turn_step;
  if (a.constant() == advance) std::swap(a, b);
  const bool falls = b.Varying().Low() < 0;
  if (point.turn == 0 || (!falls && b.constant() != advance)) {
    return LookUpRoot(code, order, code.Product(a, b));
  }
  const Value first = LookUpRoot(code, order, code.Product(a, falls ? b + advance : b - advance));
  return Power(code, first, point.turn, [&](int j) {
    const Value root = RootOfMultiple(code, order, point.turn_step * j, a);
    return falls ? code.Conjugate(root) : root;
  });
}

Value StageTwiddle(Code& code, int radix, int64_t span, const Index& position, int k) {
  const std::vector<int> powers = StoredPowers(radix);
  const Table table = ComplexTable(
      fmt::format("stage {} {}", radix, span), code.type(), span * std::ssize(powers), [=] {
        return [=](int64_t i) {
          return std::complex<double>(UnitRoot(i % span * powers[i / span], radix * span));
        };
      });
  const std::string pointer = code.TablePointer("twiddles", table, code.type());
  const Index column = code.Fold("j", position);
  return Power(code, code.Constant(1), k, [&](int j) {
    const int64_t row = std::ranges::find(powers, j) - powers.begin();
    return code.Let("w", fmt::format("{}[{}]", pointer, (column + row * span).Text()));
  });
}

}  // namespace kiln::fft
