#include "tests/bench/suite.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tests/bench/blas_draw.h"
#include "tests/bench/cases.tsv.h"
#include "tests/bench/transform_draws.h"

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

Entry DrawOne(const std::string& family, Dice& dice, int index, int64_t input_bytes) {
  if (family == "fft") return {DrawFft(dice, index, input_bytes), kWorstFft};
  if (family == "kinds") return {DrawAnyKind(dice, input_bytes)};
  if (family == "conv") return {DrawConvolution(dice, input_bytes)};
  if (family == "stft") return {DrawStft(dice, input_bytes)};
  if (family == "pipeline") return {DrawPipeline(dice, input_bytes)};
  return DrawBlas(family, dice);
}

}  // namespace

std::vector<Entry> Table(const std::string& name) { return Rows(0, name); }

Entry EntryFor(const std::string& text) {
  const std::vector<Entry> rows = Rows(1, text);
  return rows.empty() || rows[0].yardstick == "gemm" ? Entry{.text = text} : rows[0];
}

std::vector<std::string> Families() {
  return {"fft", "kinds", "conv", "stft", "pipeline", "blas", "level1", "level2", "level3"};
}

std::vector<Entry> Draw(const std::string& family, uint64_t seed, int count, int64_t input_bytes) {
  Dice dice(seed);
  std::vector<Entry> entries(count);
  for (int i = 0; i < count; ++i) {
    entries[i] = DrawOne(family, dice, i, input_bytes);
  }
  return entries;
}

}  // namespace kiln::bench
