#include <algorithm>
#include <array>
#include <stdexcept>

#include "client/cases/families.h"

namespace kiln {
namespace {

struct Head {
  std::string_view name;
  Type type;
  Precision precision;
};

constexpr std::array<Head, 6> kHeads = {{{"c32", Type::kC32, Precision::kF16},
                                         {"c64", Type::kC64, Precision::kF32},
                                         {"c128", Type::kC128, Precision::kF64},
                                         {"r16", Type::kF16, Precision::kF16},
                                         {"r32", Type::kF32, Precision::kF32},
                                         {"r64", Type::kF64, Precision::kF64}}};

int64_t Times(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw std::invalid_argument("the sizes overflow");
  return product;
}

// Dense, but with neighbouring elements `step` apart.
void Spread(Array& array, const std::vector<int64_t>& shape, int64_t step) {
  array.strides.resize(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    array.strides[axis] = step;
    step = Times(step, shape[axis]);
  }
  array.distance = step;
}

void TakeStrides(Words& words, int64_t batch, Fft& fft) {
  const bool batch_is_fastest = words.Take("strided");
  const std::optional<int64_t> step = batch_is_fastest ? batch : words.TakeInteger("stride=");
  if (!step) return;
  std::vector<int64_t> halved = fft.shape;
  int64_t& last = fft.axes.empty() ? halved.back() : halved[fft.axes.back()];
  last = last / 2 + 1;
  Spread(fft.input, fft.transform == Transform::kComplexToReal ? halved : fft.shape, *step);
  Spread(fft.output, fft.transform == Transform::kRealToComplex ? halved : fft.shape, *step);
  if (batch_is_fastest) fft.input.distance = fft.output.distance = 1;
}

std::optional<Transform> TakeTrigonometric(Words& words) {
  for (int index = 0; index < 8; ++index) {
    if (words.Take((index < 4 ? "dct" : "dst") + std::to_string(index % 4 + 1))) {
      return static_cast<Transform>(static_cast<int>(Transform::kDct1) + index);
    }
  }
  return std::nullopt;
}

// The words that a transform takes on its own and as a step.
void TakeDirectionAndAxes(Words& words, int64_t rank, Fft& fft) {
  if (words.Take("inverse")) fft.inverse = true;
  if (words.Take("ortho")) fft.norm = Norm::kOrtho;
  for (const int64_t axis : words.TakeList("axes=").value_or(std::vector<int64_t>())) {
    if (axis < -rank || axis >= rank) {
      throw std::invalid_argument("there is no axis " + std::to_string(axis));
    }
    fft.axes.push_back(static_cast<int>((axis + rank) % rank));
  }
}

Transform RealTransform(const Fft& fft) {
  return fft.inverse.value_or(false) ? Transform::kComplexToReal : Transform::kRealToComplex;
}

Fft TakeFft(Spelling& spelling, const Head& head, int64_t batch) {
  Words& words = spelling.words;
  Fft fft{.shape = spelling.sizes, .precision = head.precision};
  TakeDirectionAndAxes(words, std::ssize(fft.shape), fft);
  if (!IsComplex(head.type)) fft.transform = TakeTrigonometric(words).value_or(RealTransform(fft));
  fft.in_place = words.Take("inplace") || words.Take("in-place");
  if (fft.transform < Transform::kDct1 && words.Take("planar")) {
    fft.input.planar = fft.transform != Transform::kRealToComplex;
    fft.output.planar = fft.transform != Transform::kComplexToReal;
  }
  TakeStrides(words, batch, fft);
  return fft;
}

Pipeline::Step TakeStep(Words& words, int64_t rank) {
  using enum Pointwise::Op;
  for (const auto& [word, op] :
       {std::pair("magnitude", kMagnitude), {"power", kPower}, {"relu", kRelu}}) {
    if (words.Take(word)) return Pointwise{.op = op};
  }
  for (const auto& [prefix, op] : {std::pair("multiply=", kMultiply), {"add=", kAdd}}) {
    if (auto shape = words.TakeList(prefix))
      return Pointwise{.op = op, .operand = {.shape = *shape}};
  }
  for (const auto& [prefix, on_left] : {std::pair("left=", true), {"right=", false}}) {
    if (auto shape = words.TakeList(prefix)) return Product{{.shape = *shape}, on_left};
  }
  Fft fft;
  TakeDirectionAndAxes(words, rank, fft);
  if (const std::optional<Transform> transform = TakeTrigonometric(words)) {
    fft.transform = *transform;
  } else if (words.Take("rfft")) {
    fft.transform = RealTransform(fft);
  } else if (!words.Take("fft")) {
    throw std::invalid_argument("expected a step after 'then', such as fft, power or right=64x8");
  }
  return fft;
}

std::optional<Pipeline> TakePipeline(Spelling& spelling, Type type) {
  Pipeline pipeline{.type = type, .input = {.shape = spelling.sizes}};
  for (Words& clause : spelling.words.TakeClauses("then")) {
    pipeline.steps.push_back(TakeStep(clause, std::ssize(spelling.sizes)));
    clause.RequireNoneLeft();
  }
  if (pipeline.steps.empty()) return std::nullopt;
  return pipeline;
}

std::optional<Convolution> TakeConvolution(Spelling& spelling, Type type) {
  using Mode = Convolution::Mode;
  Words& words = spelling.words;
  Convolution convolution{.signal = {.shape = spelling.sizes},
                          .filter = {.shape = spelling.sizes},
                          .type = type,
                          .mode = Mode::kCircular};
  const auto take_linear = [&](std::string_view prefix, Mode mode) {
    const auto filter = words.TakeList(prefix);
    if (!filter) return false;
    convolution.filter.shape = *filter;
    convolution.mode = mode;
    return true;
  };
  if (words.Take("conv")) {
    convolution.filter_is_spectrum = true;
    convolution.filter.shape.clear();
  } else if (!words.Take("circular") && !take_linear("full=", Mode::kFull) &&
             !take_linear("same=", Mode::kSame) && !take_linear("valid=", Mode::kValid)) {
    return std::nullopt;
  }
  convolution.correlate = words.Take("correlate");
  return convolution;
}

std::optional<Stft> TakeStft(Spelling& spelling, Type type) {
  Words& words = spelling.words;
  const std::optional<int64_t> frame = words.TakeInteger("stft=");
  if (!frame) return std::nullopt;
  if (spelling.sizes.size() != 1) throw std::invalid_argument("an STFT takes one size");
  Stft stft{.samples = spelling.sizes[0],
            .frame = *frame,
            .hop = words.TakeInteger("hop=").value_or(std::max<int64_t>(*frame / 4, 1)),
            .length = words.TakeInteger("length=").value_or(0),
            .type = type};
  if (words.Take("magnitude")) {
    stft.result = Stft::Result::kMagnitude;
  } else if (words.Take("power")) {
    stft.result = Stft::Result::kPower;
  }
  return stft;
}

}  // namespace

std::optional<Case> ParseTransformCase(Spelling& spelling, int64_t input_bytes) {
  const auto* head = std::ranges::find(kHeads, spelling.head, &Head::name);
  if (head == kHeads.end()) return std::nullopt;
  int64_t item_bytes = SizeOf(head->type);
  for (const int64_t size : spelling.sizes) item_bytes = Times(item_bytes, size);
  const int64_t batch = spelling.batch.value_or(std::max<int64_t>(input_bytes / item_bytes, 1));
  if (auto pipeline = TakePipeline(spelling, head->type)) return Case{*pipeline, batch};
  if (auto convolution = TakeConvolution(spelling, head->type)) return Case{*convolution, batch};
  if (auto stft = TakeStft(spelling, head->type)) return Case{*stft, batch};
  return Case{TakeFft(spelling, *head, batch), batch};
}

}  // namespace kiln
