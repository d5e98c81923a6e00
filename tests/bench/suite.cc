#include "tests/bench/suite.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tests/bench/blas_draw.h"
#include "tests/bench/cases.tsv.h"
#include "tests/bench/dice.h"

namespace kiln::bench {
namespace {

constexpr double kWorstFft = 0.8;

std::vector<Entry> Rows(int column, const std::string& wanted) {
  constexpr size_t kFirstPeer = 4;
  std::vector<std::string> header;
  std::vector<Entry> entries;
  for (const auto line : absl::StrSplit(kCases, '\n', absl::SkipEmpty())) {
    if (line[0] == '#') continue;
    const std::vector<std::string> cells = absl::StrSplit(line, '\t');
    if (header.empty()) header = cells;
    if (cells[column] != wanted) continue;
    Entry& entry = entries.emplace_back(Entry{.text = cells[1], .yardstick = cells[3]});
    if (cells[2] != "-") entry.target = std::stod(cells[2]);
    for (size_t i = kFirstPeer; i < cells.size(); ++i) {
      if (cells[i] != "-") entry.recorded[header[i]] = std::stod(cells[i]);
    }
  }
  return entries;
}

bool IsSmooth(int64_t length) {
  for (int factor : {2, 3, 5, 7, 11, 13}) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

// Kind 0 is a power of two, 1 another length with factors up to 13, and 2 any integer.
int64_t LengthNear(double size, int kind) {
  if (kind == 0) return int64_t{1} << std::max(std::lround(std::log2(size)), 1L);
  int64_t length = std::max(std::llround(size), 2LL);
  while (kind == 1 && (!IsSmooth(length) || (length & (length - 1)) == 0)) ++length;
  return length;
}

std::string DrawFft(Dice& dice, int index, int64_t input_bytes) {
  double rest = dice.LogUniform(16, std::min<double>(1 << 22, input_bytes / 16.0));
  const int rank = std::min(std::max(dice.Below(4), 1), static_cast<int>(std::log2(rest) / 3));
  std::vector<int64_t> shape;
  for (int left = std::max(rank, 1); left > 0; --left) {
    const double share = left == 1 ? 1 : dice.Between(0.7, 1.3) / left;
    rest /= shape.emplace_back(LengthNear(std::pow(rest, share), index % 3));
  }
  const bool real = dice.Below(4) == 0;
  const bool is_double = dice.Below(5) == 0;
  const char* head = real ? (is_double ? "r64" : "r32") : (is_double ? "c128" : "c64");
  const char* direction = dice.Below(3) == 0 ? " inverse" : "";
  const int layout = dice.Below(6);
  // cuFFT needs real arrays aligned as complex ones, so only complex cases are strided.
  return fmt::format("{} {}{}{}", head, fmt::join(shape, "x"), direction,
                     layout == 0 ? " inplace" : (layout == 1 && !real ? " strided" : ""));
}

}  // namespace

std::vector<Entry> Table(const std::string& name) { return Rows(0, name); }

Entry EntryFor(const std::string& text) {
  const std::vector<Entry> rows = Rows(1, text);
  return rows.empty() || rows[0].yardstick == "gemm" ? Entry{.text = text} : rows[0];
}

std::vector<Entry> Draw(const std::string& family, uint64_t seed, int count, int64_t input_bytes) {
  Dice dice(seed);
  std::vector<Entry> entries(count);
  for (int i = 0; i < count; ++i) {
    entries[i] =
        family == "fft" ? Entry{DrawFft(dice, i, input_bytes), kWorstFft} : DrawBlas(family, dice);
  }
  return entries;
}

}  // namespace kiln::bench
