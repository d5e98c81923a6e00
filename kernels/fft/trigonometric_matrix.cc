#include "kernels/fft/trigonometric_matrix.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/fft/numbers.h"
#include "kernels/fft/real_ports.h"

namespace kiln::fft {
namespace {

using Row = std::vector<long double>;
using Matrix = std::vector<Row>;
using Names = std::vector<std::string>;

// Entry (k, j) is twice the cosine or sine of pi (2k + row_shift) (2j + column_shift) / (4 period),
// where period = n + period_shift.
struct Definition {
  const char* name;
  int row_shift;
  int column_shift;
  int period_shift;
};
constexpr std::array<Definition, 8> kDefinitions = {{{"dct1", 0, 0, -1},
                                                     {"dct2", 0, 1, 0},
                                                     {"dct3", 1, 0, 0},
                                                     {"dct4", 1, 1, 0},
                                                     {"dst1", 2, 2, 1},
                                                     {"dst2", 2, 1, 0},
                                                     {"dst3", 1, 2, 0},
                                                     {"dst4", 1, 1, 0}}};

const Definition& DefinitionOf(Transform transform) {
  return kDefinitions.at(static_cast<int>(transform) - static_cast<int>(Transform::kDct1));
}

Matrix MatrixOf(Transform transform, int n, bool orthogonalize) {
  constexpr long double kRoot = std::numbers::sqrt2_v<long double>;
  const Definition& definition = DefinitionOf(transform);
  const int64_t period = n + definition.period_shift;
  Matrix matrix(n, Row(n));
  for (int64_t k = 0; k < n; ++k) {
    for (int64_t j = 0; j < n; ++j) {
      const int64_t row = 2 * k + definition.row_shift;
      const int64_t column = 2 * j + definition.column_shift;
      const std::complex<long double> root = UnitRoot(-row * column, 8 * period);
      // An element on an axis of symmetry has no mirror image.
      long double weight = column % (2 * period) != 0 ? 2 : (orthogonalize ? kRoot : 1);
      if (orthogonalize && row % (2 * period) == 0) weight /= kRoot;
      matrix[k][j] = weight * (transform < Transform::kDst1 ? root.real() : root.imag());
    }
  }
  return matrix;
}

Matrix Transposed(const Matrix& matrix) {
  Matrix result(matrix[0].size());
  for (const Row& row : matrix) {
    for (size_t j = 0; j < row.size(); ++j) result[j].push_back(row[j]);
  }
  return result;
}

// The first halves of the rows that equal their reversal, and of those that equal its negative.
struct Halves {
  static std::optional<Halves> Of(const Matrix& matrix) {
    Halves halves;
    for (const Row& row : matrix) {
      const bool even = std::equal(row.begin(), row.end(), row.rbegin());
      const auto opposite = [](long double a, long double b) { return a == -b; };
      if (!even && !std::equal(row.begin(), row.end(), row.rbegin(), opposite)) return std::nullopt;
      (even ? halves.even : halves.odd)
          .emplace_back(row.begin(), row.begin() + (std::ssize(row) + even) / 2);
      halves.is_even.push_back(even);
    }
    if (halves.even.empty() || halves.odd.empty()) return std::nullopt;
    return halves;
  }

  Matrix even;
  Matrix odd;
  std::vector<bool> is_even;
};

// Each symmetry of the rows or the columns halves the multiplications.
class ProductWriter {
 public:
  ProductWriter(const Code& code, emit::Source& source, std::string_view type)
      : code_(code), source_(source), type_(type) {}

  Names Product(const Matrix& matrix, const Names& x) {
    if (const auto rows = Halves::Of(matrix)) return FoldingInputs(*rows, x);
    if (const auto columns = Halves::Of(Transposed(matrix))) {
      return UnfoldingResults(*columns, x, matrix.size());
    }
    Names y;
    for (const Row& row : matrix) {
      std::string sum;
      for (size_t j = 0; j < row.size(); ++j) {
        if (row[j] == 0) continue;
        sum += fmt::format("{}{} * {}", sum.empty() ? "" : " + ",
                           code_.Real(static_cast<double>(row[j])), x[j]);
      }
      y.push_back(Let(sum));
    }
    return y;
  }

 private:
  std::string Let(const std::string& value) {
    source_.Line("const {} t{} = {};", type_, count_, value);
    return fmt::format("t{}", count_++);
  }

  Names FoldingInputs(const Halves& rows, const Names& x) {
    Names sums;
    Names differences;
    for (size_t j = 0; j < x.size() / 2; ++j) {
      sums.push_back(Let(x[j] + " + " + x.rbegin()[j]));
      differences.push_back(Let(x[j] + " - " + x.rbegin()[j]));
    }
    if (x.size() % 2 == 1) sums.push_back(x[x.size() / 2]);
    const Names even = Product(rows.even, sums);
    const Names odd = Product(rows.odd, differences);
    Names y;
    auto next_even = even.begin();
    auto next_odd = odd.begin();
    for (const bool is_even : rows.is_even) y.push_back(*(is_even ? next_even : next_odd)++);
    return y;
  }

  Names UnfoldingResults(const Halves& columns, const Names& x, size_t count) {
    Names even_inputs;
    Names odd_inputs;
    for (size_t j = 0; j < x.size(); ++j)
      (columns.is_even[j] ? even_inputs : odd_inputs).push_back(x[j]);
    const Names even = Product(Transposed(columns.even), even_inputs);
    const Names odd = Product(Transposed(columns.odd), odd_inputs);
    Names y(count, even.back());
    for (size_t k = 0; k < odd.size(); ++k) {
      y[k] = Let(even[k] + " + " + odd[k]);
      y[count - 1 - k] = Let(even[k] + " - " + odd[k]);
    }
    return y;
  }

  const Code& code_;
  emit::Source& source_;
  std::string_view type_;
  int count_ = 0;
};

// How a line of n real numbers lies in an array of real2.
enum class Packing : uint8_t {
  kRealParts,
  // Two lines, one in the real and one in the imaginary parts.
  kTwoLines,
  // In n / 2 elements.
  kPairs,
};

// Includes `void NAME(real2* v)`, which transforms in place, and returns its name.
std::string IncludeMatrix(Code& code, Transform transform, int n, bool orthogonalize,
                          Packing packing) {
  constexpr std::array kSuffixes = {"", "_twice", "_paired"};
  std::string name =
      fmt::format("{}_{}{}{}", DefinitionOf(transform).name, n, orthogonalize ? "_ortho" : "",
                  kSuffixes.at(static_cast<int>(packing)));
  const auto element = [&](int i) {
    if (packing == Packing::kPairs) return fmt::format("v[{}].{}", i / 2, "xy"[i % 2]);
    return fmt::format("v[{}]{}", i, packing == Packing::kRealParts ? ".x" : "");
  };
  emit::Source source;
  source.Open("static inline __attribute__((always_inline)) void {}(real2* v)", name);
  Names x(n);
  for (int j = 0; j < n; ++j) x[j] = element(j);
  const Names y = ProductWriter(code, source, packing == Packing::kTwoLines ? "real2" : "real")
                      .Product(MatrixOf(transform, n, orthogonalize), x);
  for (int k = 0; k < n; ++k) source.Line("{} = {};", element(k), y[k]);
  source.Close();
  code.kernel().Include(source.text());
  return name;
}

// Neighbours on the axis `paired` share an element, unless that is 0.
Pass PassInPairs(const Task& real, int paired, Transform transform, bool orthogonalize,
                 const RecipeBuilder& recipe) {
  const Task task = paired > 0 ? InPairs(real, paired, recipe) : real;
  const auto line_map = [=, extents = real.extents](Code& code, int axis) {
    const Packing across = paired > 0 ? Packing::kTwoLines : Packing::kRealParts;
    return IncludeMatrix(code, transform, static_cast<int>(extents[axis]), orthogonalize,
                         axis == paired ? Packing::kPairs : across);
  };
  PassGeometry geometry = GeometryBetween(task.source, task.sink, task.extents, task.axes);
  geometry.whole_lines = true;
  return {.geometry = std::move(geometry),
          .source = task.source,
          .line_map = line_map,
          .sink = Scaled(task.sink, task.scale)};
}

}  // namespace

Pass MatrixPass(Planner& planner, const Task& task, Transform transform, bool orthogonalize) {
  // The two parts of an element never mix, so neighbours on any axis can share one.
  std::vector<int> all(task.extents.size() - 1);
  std::iota(all.begin(), all.end(), 1);
  PutRealAxisLast(all, task.extents, task.source.strides);
  Pass single = PassInPairs(task, 0, transform, orthogonalize, planner.recipe());
  if (!IsPaired(task.extents[all.back()])) return single;
  Pass pairs = PassInPairs(task, all.back(), transform, orthogonalize, planner.recipe());
  return planner.Cost(pairs.geometry) <= planner.Cost(single.geometry) ? pairs : single;
}

}  // namespace kiln::fft
