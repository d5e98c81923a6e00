#include "tests/bench/blas_draw.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace kiln::bench {
namespace {

constexpr double kWorstBlas = 0.6;
constexpr double kBatchFlops = 1e9;
constexpr double kBatchBytes = 256 << 20;
constexpr double kMostBytes = 2e9;

// A case as it is spelled, word by word.
class BlasSpelling {
 public:
  // The routines are names between spaces.
  BlasSpelling(Dice& dice, const char* of_any_type, const char* of_complex_types)
      : dice_(dice), type_("sdczhb"[dice.Below(6)]) {
    const std::vector<std::string> names =
        absl::StrSplit(fmt::format("{} {}", of_any_type, complex() ? of_complex_types : ""), ' ',
                       absl::SkipEmpty());
    routine_ = names[dice.Below(static_cast<int>(names.size()))];
    text_ = type_ + routine_;
  }

  const std::string& routine() const { return routine_; }
  bool complex() const { return type_ == 'c' || type_ == 'z'; }
  bool narrow() const { return type_ == 'h' || type_ == 'b'; }
  double element_bytes() const { return narrow() ? 2 : type_ == 's' ? 4 : type_ == 'z' ? 16 : 8; }

  // Half of all sizes are multiples of 8, as users' often are.
  int64_t Size(double low, double high) {
    const int64_t size = dice_.LogUniform(low, high);
    return dice_.Below(2) == 0 ? (size + 7) / 8 * 8 : size;
  }
  char Transpose() { return "ntc"[dice_.Below(complex() ? 3 : 2)]; }

  template <typename... Args>
  void Add(fmt::format_string<Args...> word, Args&&... args) {
    text_ += ' ' + fmt::format(word, std::forward<Args>(args)...);
  }
  bool AddOneIn(int odds, const std::string& word) {
    const bool added = dice_.Below(odds) == 0;
    if (added) Add("{}", word);
    return added;
  }
  void AddIncrement(const char* name, bool may_be_negative) {
    const int sign = may_be_negative && dice_.Below(2) == 0 ? -1 : 1;
    AddOneIn(8, fmt::format("{}={}", name, sign * (1 + dice_.Below(3))));
  }
  void AddLeadingDimension(int64_t least) {
    AddOneIn(5, fmt::format("lda={}", least + 1 + dice_.Below(8)));
  }
  void AddBatch(double items) {
    if (items >= 2) Add("x{}", static_cast<int64_t>(items));
  }

  Entry BesidePeers() const { return {text_, kWorstBlas}; }
  // Of a routine that memory bounds.
  Entry Finish(double elements, bool has_peer) {
    if (has_peer && !narrow() && dice_.Below(4) != 0) return BesidePeers();
    AddBatch(kBatchBytes / (elements * element_bytes()));
    return {text_, kWorstBlas, "copy"};
  }

 private:
  Dice& dice_;
  char type_;
  std::string routine_;
  std::string text_;
};

Entry DrawLevel1(Dice& dice) {
  BlasSpelling call(dice, "swap scal copy axpy rot dot nrm2 asum sum iamax iamin had", "dotc");
  const std::string& name = call.routine();
  const bool has_y = name == "swap" || name == "copy" || name == "axpy" || name == "rot" ||
                     name == "had" || name.starts_with("dot");
  const int64_t n = call.Size(8, kMostBytes / 3 / call.element_bytes());
  call.Add("{}", n);
  call.AddIncrement("incx", has_y);
  if (has_y) call.AddIncrement("incy", true);
  // A long sum overflows f16.
  if (call.narrow() && name == "asum") call.Add("wide");
  return call.Finish(n, name != "sum" && name != "had");
}

Entry DrawLevel2(Dice& dice) {
  BlasSpelling call(
      dice,
      "gemv gemv gemv gbmv symv sbmv spmv trmv tbmv tpmv trsv tbsv tpsv ger syr spr syr2 spr2",
      "hemv hbmv hpmv gerc her hpr her2 hpr2");
  const std::string& name = call.routine();
  const bool general = name[0] == 'g';
  const bool triangular = name[0] == 't';
  const bool banded = name[1] == 'b';
  const bool packed = name[1] == 'p';
  const double most = kMostBytes / call.element_bytes();
  int64_t n = 0;
  int64_t line = 0;
  if (banded) {
    // A band's substitution is sequential.
    n = call.Size(16, name == "tbsv" ? 3e4 : 4e6);
    const double widest = std::min({512.0, n / 2.0, most / 2 / n});
    const int64_t below = dice.LogUniform(1, widest);
    const int64_t above = general ? dice.LogUniform(1, widest) : 0;
    general ? call.Add("{} kl={} ku={}", n, below, above) : call.Add("{} k={}", n, below);
    line = below + above + 1;
  } else if (general) {
    line = call.Size(4, 1e6);
    n = call.Size(4, std::min(1e6, most / line));
    if (dice.Below(2) == 0) std::swap(line, n);
    call.Add("{}x{}", line, n);
  } else {
    // The host fills a packed triangle, and checks a solve, element by element.
    line = n = call.Size(8, triangular && packed ? 6000 : name == "trsv" ? 12000 : std::sqrt(most));
    call.Add("{}", n);
  }
  if (triangular || (general && name.ends_with("mv"))) call.Add("{}", call.Transpose());
  if (!general) call.AddOneIn(2, "upper");
  if (triangular) call.AddOneIn(4, "unit");
  if (!packed) call.AddLeadingDimension(line);
  call.AddIncrement("incx", true);
  if (!triangular) call.AddIncrement("incy", true);
  const bool complex_symmetric = call.complex() && name[0] == 's' && (banded || packed);
  return call.Finish(static_cast<double>(line) * n / (packed ? 2 : 1),
                     !complex_symmetric && !(banded && n > 100000));
}

Entry DrawLevel3(Dice& dice) {
  BlasSpelling call(dice, "gemm gemm symm syrk syr2k trmm trsm geam omatcopy", "hemm herk her2k");
  const std::string& name = call.routine();
  const int64_t m = call.Size(8, 10000);
  const int64_t n = call.Size(8, 10000);
  if (name == "geam" || name == "omatcopy") {
    const std::string transposes{call.Transpose(), call.Transpose()};
    call.Add("{}x{} {}", m, n, transposes.substr(name == "geam" ? 0 : 1));
    return call.Finish(static_cast<double>(m) * n, name == "geam");
  }
  // The third size of the product.
  int64_t depth = m;
  if (name == "gemm") {
    depth = call.Size(8, 10000);
    call.Add("{}x{}x{} {}", m, n, depth, std::string{call.Transpose(), call.Transpose()});
  } else if (name.ends_with('k')) {
    call.Add("{}x{}", m, n);
    call.AddOneIn(2, name[0] == 'h' ? "c" : "t");
    call.AddOneIn(2, "upper");
  } else {
    call.Add("{}x{}", m, n);
    if (call.AddOneIn(2, "right")) depth = n;
    if (name[0] == 't') call.Add("{}", call.Transpose());
    call.AddOneIn(2, "upper");
    call.AddLeadingDimension(depth);
  }
  if (dice.Below(2) == 0)
    call.AddBatch(kBatchFlops / ((call.complex() ? 8.0 : 2.0) * m * n * depth));
  return call.BesidePeers();
}

std::string DrawProductOrSolve(Dice& dice) {
  const bool solve = dice.Below(4) == 0;
  const char type = "sdczhb"[dice.Below(solve ? 4 : 6)];
  const bool complex = type == 'c' || type == 'z';
  const auto transpose = [&] { return "ntc"[dice.Below(complex ? 3 : 2)]; };
  const int64_t m = dice.LogUniform(8, 8192);
  const int64_t n = dice.LogUniform(8, 8192);
  const bool right = dice.Below(2) == 0;
  const int64_t k = solve ? (right ? n : m) : dice.LogUniform(8, 8192);
  const double flops = (solve ? 1.0 : 2.0) * (complex ? 4 : 1) * m * n * k;
  std::string text = solve ? fmt::format("{}trsm {}x{}", type, m, n)
                           : fmt::format("{}gemm {}x{}x{}", type, m, n, k);
  if (flops <= kBatchFlops / 2)
    text += fmt::format(" x{}", static_cast<int64_t>(kBatchFlops / flops));
  text += {' ', transpose()};
  if (!solve) return text + transpose();
  return text + (right ? " right" : "") + (dice.Below(2) ? " upper" : "");
}

}  // namespace

Entry DrawBlas(std::string_view family, Dice& dice) {
  if (family == "level1") return DrawLevel1(dice);
  if (family == "level2") return DrawLevel2(dice);
  if (family == "level3") return DrawLevel3(dice);
  return {DrawProductOrSolve(dice), kWorstBlas};
}

}  // namespace kiln::bench
