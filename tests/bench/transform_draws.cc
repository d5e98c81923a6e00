#include "tests/bench/transform_draws.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numbers>
#include <numeric>
#include <vector>

#include "tests/bench/workload/fft_call.h"

namespace kiln::bench {
namespace {

using Shape = std::vector<int64_t>;

// Kind 0 is a power of two, 1 another length with factors up to 13, and 2 any integer.
int64_t LengthNear(double size, int kind) {
  if (kind == 0) return int64_t{1} << std::max(std::lround(std::log2(size)), 1L);
  int64_t length = std::max(std::llround(size), 2LL);
  while (kind == 1 && (!IsSmooth(length, 13) || (length & (length - 1)) == 0)) ++length;
  return length;
}

// Of about `count` elements.
Shape ShapeOfKind(Dice& dice, double count, int kind) {
  const int rank = std::min(std::max(dice.Below(4), 1), static_cast<int>(std::log2(count) / 3));
  Shape shape;
  for (int left = std::max(rank, 1); left > 0; --left) {
    const double share = left == 1 ? 1 : dice.Between(0.7, 1.3) / left;
    count /= shape.emplace_back(LengthNear(std::pow(count, share), kind));
  }
  return shape;
}

double LargestItem(int64_t input_bytes) { return std::min<double>(1 << 22, input_bytes / 16.0); }

Shape DrawShape(Dice& dice, double least, double most) {
  const int64_t count = dice.LogUniform(least, std::max(least, most));
  return ShapeOfKind(dice, count, dice.Below(3));
}

std::string Spelled(const Shape& shape) { return fmt::format("{}", fmt::join(shape, "x")); }

double Count(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), 1.0, std::multiplies());
}

// One in eight has 16 bits if `narrow`, and two have 64.
int DrawBits(Dice& dice, bool narrow) {
  const int face = dice.Below(8);
  return face < 2 ? 64 : (face == 2 && narrow ? 16 : 32);
}

// The head, sizes and batch count of a case whose largest array is `growth` times its input.
std::string DrawStart(Dice& dice, bool complex, int bits, const Shape& shape, double growth,
                      int64_t input_bytes) {
  bits *= complex ? 2 : 1;
  const int face = dice.Below(12);
  const double items = input_bytes / (Count(shape) * growth * bits / 8);
  const double batch = face == 0 ? 10 * items : (face < 3 ? dice.LogUniform(1, items) : items);
  return fmt::format("{}{} {} x{:.0f}", complex ? 'c' : 'r', bits, Spelled(shape),
                     std::max(std::floor(batch), 1.0));
}

}  // namespace

std::string DrawFft(Dice& dice, int index, int64_t input_bytes) {
  const Shape shape = ShapeOfKind(dice, dice.LogUniform(16, LargestItem(input_bytes)), index % 3);
  const bool real = dice.Below(4) == 0;
  const bool is_double = dice.Below(5) == 0;
  const char* head = real ? (is_double ? "r64" : "r32") : (is_double ? "c128" : "c64");
  const char* direction = dice.Below(3) == 0 ? " inverse" : "";
  const int layout = dice.Below(6);
  // cuFFT needs real arrays aligned as complex ones, so only complex cases are strided.
  return fmt::format("{} {}{}{}", head, fmt::join(shape, "x"), direction,
                     layout == 0 ? " inplace" : (layout == 1 && !real ? " strided" : ""));
}

std::string DrawAnyKind(Dice& dice, int64_t input_bytes) {
  const Shape shape = DrawShape(dice, 2, 4 * LargestItem(input_bytes));
  const int kind = dice.Below(3);
  const bool complex = kind == 0;
  const bool trigonometric = kind == 2;
  std::string text = DrawStart(dice, complex, DrawBits(dice, true), shape, 1, input_bytes);
  if (trigonometric) {
    // Type 2 and its inverse are what most programs use.
    text += dice.Below(3) == 0 ? " dst" : " dct";
    text += "122234"[dice.Below(6)];
  }
  if (dice.Below(2) == 0) text += " inverse";
  if (dice.Below(4) == 0) text += " ortho";
  const int layout = dice.Below(8);
  if (layout == 0) text += " inplace";
  if (layout == 1) text += " strided";
  if (layout == 2 && !trigonometric) text += " planar";
  if (shape.size() > 1 && dice.Below(4) == 0) {
    text += fmt::format(" axes={}", dice.Below(static_cast<int>(shape.size())));
  }
  return text;
}

std::string DrawConvolution(Dice& dice, int64_t input_bytes) {
  const Shape signal = DrawShape(dice, 16, LargestItem(input_bytes));
  const int mode = dice.Below(5);
  Shape filter = signal;
  Shape full = signal;
  for (size_t axis = 0; mode < 3 && axis < signal.size(); ++axis) {
    filter[axis] = dice.LogUniform(2, signal[axis]);
    full[axis] += filter[axis] - 1;
  }
  const bool complex = dice.Below(3) == 0;
  std::string text = DrawStart(dice, complex, DrawBits(dice, true), signal,
                               Count(full) / Count(signal), input_bytes);
  text += std::array{" full=", " same=", " valid=", " circular", " conv"}[mode];
  if (mode < 3) text += Spelled(filter);
  return text + (dice.Below(4) == 0 ? " correlate" : "");
}

std::string DrawStft(Dice& dice, int64_t input_bytes) {
  const int64_t size = dice.LogUniform(16, 8192);
  const int64_t frame = LengthNear(size, dice.Below(2));
  const int64_t hop = std::max<int64_t>(frame / dice.Between(1, 8), 1);
  const int64_t length = dice.Below(3) == 0 ? LengthNear(frame * std::numbers::sqrt2, 0) : frame;
  const int64_t samples =
      frame + dice.LogUniform(hop, std::max<double>(hop, LargestItem(input_bytes)));
  const int64_t frames = (samples - frame) / hop + 1;
  const double growth = std::max(1.0, 1.0 * frames * length / samples);
  const bool complex = dice.Below(4) == 0;
  const std::string start =
      DrawStart(dice, complex, DrawBits(dice, true), {samples}, growth, input_bytes);
  return fmt::format("{} stft={} hop={} length={}{}", start, frame, hop, length,
                     std::array{"", " magnitude", " power"}[dice.Below(3)]);
}

std::string DrawPipeline(Dice& dice, int64_t input_bytes) {
  const int bits = DrawBits(dice, false);
  const int64_t rows = dice.LogUniform(4, 256);
  const int64_t size = dice.LogUniform(8, 1024);
  const int64_t length = 2 * LengthNear(size, dice.Below(2));
  const int64_t width = dice.LogUniform(4, 128);
  Shape shape = DrawShape(dice, 16, LargestItem(input_bytes) / 4);
  const auto start = [&](bool complex, const Shape& sizes, double growth) {
    return DrawStart(dice, complex, bits, sizes, std::max(growth, 1.0), input_bytes);
  };
  switch (dice.Below(6)) {
    case 0:  // A mel spectrogram.
      return fmt::format("{} then multiply={} then rfft axes=1 then power then right={}x{}",
                         start(false, {rows, length}, 1.0 * width / length), length, length / 2 + 1,
                         width);
    case 1:  // A split step of a wave equation.
      return fmt::format("{0} then multiply={1} then fft then multiply={1} then fft inverse",
                         start(true, shape, 1), Spelled(shape));
    case 2: {  // A real field's derivative, or a Poisson solve.
      shape.back() += shape.back() % 2;
      Shape bins = shape;
      bins.back() = bins.back() / 2 + 1;
      return fmt::format("{} then rfft then multiply={} then rfft inverse", start(false, shape, 1),
                         Spelled(bins));
    }
    case 3:  // Beams from an array of sensors.
      return fmt::format("{} then fft axes=1 then left={}x{} then magnitude",
                         start(true, {rows, length}, 1.0 * width / rows), width, rows);
    case 4:  // A range-Doppler map.
      return fmt::format(
          "{} then fft axes=1 then multiply={} then fft inverse axes=1 then fft axes=0 then power",
          start(true, {rows, length}, 1), length);
    default:  // Two dense layers.
      return fmt::format("{0} then right={1}x{2} then add={2} then relu then right={2}x{1}",
                         start(false, {rows, length}, 1.0 * width / length), length, width);
  }
}

}  // namespace kiln::bench
