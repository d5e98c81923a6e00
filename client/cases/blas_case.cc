#include <algorithm>
#include <array>
#include <stdexcept>

#include "client/cases/families.h"
#include "kernels/signature/routines.h"

namespace kiln {
namespace {

using enum Routine;

constexpr std::string_view kTypeLetters = "sdczhb";
constexpr std::array kTypes = {Type::kF32,  Type::kF64, Type::kC64,
                               Type::kC128, Type::kF16, Type::kBF16};
constexpr int64_t kDefaultBand = 16;

// Puts the letter of the operands' type first: isamax is siamax, and dznrm2 is znrm2. Drops the
// last letter of geru and dotu.
std::string Normalized(std::string head) {
  if (head.ends_with("geru") || head.ends_with("dotu")) head.pop_back();
  if (head.size() > 2 && head[0] == 'i') std::swap(head[0], head[1]);
  const bool real_from_complex = head.starts_with("sc") || head.starts_with("dz");
  if (real_from_complex && (head.ends_with("nrm2") || head.ends_with("sum"))) head.erase(0, 1);
  return head;
}

void SetSizes(const RoutineInfo& named, std::vector<int64_t> sizes, Blas& blas) {
  if (sizes.size() == 1) sizes.assign(named.sizes.size(), int64_t{sizes[0]});
  if (sizes.size() != named.sizes.size()) {
    throw std::invalid_argument(std::string(named.name) + " takes the sizes " +
                                std::string(named.sizes) + ", or one for all");
  }
  Patches& patches = blas.patches;
  const std::array fields = {&blas.m,           &blas.n,           &blas.k,
                             &patches.channels, &patches.image[0], &patches.image[1]};
  for (size_t i = 0; i < sizes.size(); ++i) {
    *fields[std::string_view("mnkchw").find(named.sizes[i])] = sizes[i];
  }
}

void TakeTransposes(Words& words, Blas& blas) {
  constexpr std::string_view kLetters = "ntc";
  const bool has_two = blas.routine == kGemm || blas.routine == kGeam;
  for (size_t a = 0; a < kLetters.size(); ++a) {
    if (words.Take(kLetters.substr(a, 1))) blas.trans_a = static_cast<Transpose>(a);
    for (size_t b = 0; has_two && b < kLetters.size(); ++b) {
      if (!words.Take(std::string{kLetters[a], kLetters[b]})) continue;
      blas.trans_a = static_cast<Transpose>(a);
      blas.trans_b = static_cast<Transpose>(b);
    }
  }
}

void TakeBands(Words& words, Blas& blas) {
  const auto band = [&](std::string_view prefix, int64_t size) {
    return words.TakeInteger(prefix).value_or(std::min(kDefaultBand, size - 1));
  };
  const Routine routine = blas.routine;
  if (routine == kGbmv) {
    blas.kl = band("kl=", blas.m);
    blas.ku = band("ku=", blas.n);
  } else if (routine == kSbmv || routine == kHbmv || routine == kTbmv || routine == kTbsv) {
    blas.k = band("k=", blas.n);
  }
}

void TakePatches(Words& words, Patches& patches) {
  const auto take_pair = [&](std::string_view prefix, std::array<int64_t, 2>& pair) {
    const auto values = words.TakeList(prefix);
    if (!values) return;
    if (values->size() > 2) throw std::invalid_argument(std::string(prefix) + " takes two sizes");
    pair = {values->front(), values->back()};
  };
  patches.kernel = {3, 3};
  take_pair("kernel=", patches.kernel);
  take_pair("padding=", patches.padding);
  take_pair("stride=", patches.stride);
  take_pair("dilation=", patches.dilation);
  patches.kernels = words.TakeInteger("kernels=").value_or(patches.channels);
  patches.flip = words.Take("flip");
}

void TakeEpilogue(Words& words, Blas& blas) {
  using Op = Pointwise::Op;
  if (words.Take("bias")) blas.epilogue.push_back({.op = Op::kAdd, .operand = {.shape = {blas.n}}});
  if (words.Take("relu")) blas.epilogue.push_back({.op = Op::kRelu});
  if (words.Take("gelu")) blas.epilogue.push_back({.op = Op::kGelu});
}

}  // namespace

std::optional<Case> ParseBlasCase(Spelling& spelling) {
  const std::string head = Normalized(spelling.head);
  const size_t type = kTypeLetters.find(head[0]);
  const auto* named = std::ranges::find(kRoutines, head.substr(1), &RoutineInfo::name);
  if (type == std::string_view::npos || named == kRoutines.end()) return std::nullopt;

  Words& words = spelling.words;
  Blas blas{.routine = named->routine, .type = kTypes[type]};
  SetSizes(*named, spelling.sizes, blas);
  TakeTransposes(words, blas);
  TakeBands(words, blas);
  if (named->kind == RoutineKind::kPatches) TakePatches(words, blas.patches);
  if (blas.routine == kGemm) TakeEpilogue(words, blas);
  if (words.Take("row")) blas.order = Order::kRowMajor;
  if (words.Take("right")) blas.side = Side::kRight;
  if (words.Take("upper")) blas.uplo = Triangle::kUpper;
  if (words.Take("unit")) blas.diag = Diagonal::kUnit;
  if (words.Take("tf32")) blas.math = Math::kTf32;
  if (words.Take("wide")) blas.result_type = Type::kF32;
  blas.lda = words.TakeInteger("lda=");
  blas.ldb = words.TakeInteger("ldb=");
  blas.ldc = words.TakeInteger("ldc=");
  blas.incx = words.TakeInteger("incx=").value_or(1);
  blas.incy = words.TakeInteger("incy=").value_or(1);
  return Case{blas, spelling.batch.value_or(1)};
}

}  // namespace kiln
