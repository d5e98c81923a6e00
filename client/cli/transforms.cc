// The commands fft, convolve and stft.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

#include "client/cli/array_file.h"
#include "client/cli/file_job.h"

namespace kiln::cli {
namespace {

void RequireAxes(const InputArray& array, int count) {
  if (array.rank() < count) {
    throw std::invalid_argument(
        fmt::format("{}: the array has {} axes, and needs {}", array.path(), array.rank(), count));
  }
}

std::vector<int> AxesOf(const FftOptions& options, const InputArray& input) {
  const int rank = input.rank();
  std::vector<int> axes = options.axes;
  if (axes.empty()) {
    const int count = std::max<int>(options.all_axes ? rank : std::ssize(options.lengths), 1);
    RequireAxes(input, count);
    axes.resize(count);
    std::iota(axes.begin(), axes.end(), rank - count);
  }
  for (int& axis : axes) {
    if (axis < -rank || axis >= rank) {
      throw std::invalid_argument(
          fmt::format("--axes: {} has {} axes, so there is no axis {}", input.path(), rank, axis));
    }
    if (axis < 0) axis += rank;
  }
  if (!options.lengths.empty() && options.lengths.size() != axes.size()) {
    throw std::invalid_argument("--lengths: give one for each transformed axis");
  }
  return axes;
}

Transform TransformOf(const FftOptions& options) {
  const auto nth = [](Transform first, int n) {
    return static_cast<Transform>(static_cast<int>(first) + n - 1);
  };
  if (options.dct != 0) return nth(Transform::kDct1, options.dct);
  if (options.dst != 0) return nth(Transform::kDst1, options.dst);
  if (!options.real) return Transform::kComplex;
  return options.inverse ? Transform::kComplexToReal : Transform::kRealToComplex;
}

// The periodic window, as SciPy's get_window gives it.
std::vector<double> HannWindow(int64_t length) {
  std::vector<double> window(length, 1);
  for (int64_t i = 0; length > 1 && i < length; ++i) {
    window[i] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / length);
  }
  return window;
}

// Splits a shape into its leading axes and the last `item_rank`.
std::pair<Shape, Shape> SplitBatch(const Shape& shape, int item_rank) {
  const auto split = shape.end() - item_rank;
  return {{shape.begin(), split}, {split, shape.end()}};
}

}  // namespace

void TransformFile(const Client& client, const FileOptions& files, const FftOptions& options) {
  InputArray input(files.input);
  Fft fft{.axes = AxesOf(options, input),
          .transform = TransformOf(options),
          .inverse = options.inverse,
          .norm = options.norm,
          .scale = options.scale};
  const int leading = std::ranges::min(fft.axes);
  for (int& axis : fft.axes) axis -= leading;
  const auto [batch_shape, item_shape] = SplitBatch(input.shape(), input.rank() - leading);

  fft.shape = fft.input.shape = item_shape;
  if (fft.transform == Transform::kComplexToReal) {
    int64_t& length = fft.shape[fft.axes.back()];
    length = 2 * (length - 1);
  }
  for (size_t i = 0; i < options.lengths.size(); ++i) fft.shape[fft.axes[i]] = options.lengths[i];
  for (const int axis : fft.axes) {
    if (fft.shape[axis] > 0) continue;
    throw std::invalid_argument(
        fmt::format("{}: the transform along axis {} has no points", input.path(), axis + leading));
  }

  const bool takes_complex =
      fft.transform == Transform::kComplex || fft.transform == Transform::kComplexToReal;
  if (options.half && takes_complex) {
    throw std::invalid_argument("--half: it needs real input, with --real, --dct or --dst");
  }
  const bool is_double = HoldsDoubles(input.type());
  fft.precision = options.half ? Precision::kF16 : is_double ? Precision::kF64 : Precision::kF32;
  const Type type = options.half ? Type::kF16 : TypeOf(is_double, takes_complex);
  RunToFile(client, files, {fft, {input.As(type)}, batch_shape});
}

void ConvolveFiles(const Client& client, const FileOptions& files, const ConvolveOptions& options) {
  InputArray signal(files.input);
  InputArray filter(files.other);
  RequireAxes(filter, 1);
  RequireAxes(signal, filter.rank());
  const auto [batch_shape, item_shape] = SplitBatch(signal.shape(), filter.rank());
  const Type type = CommonType(signal.type(), filter.type());
  const Convolution convolution{.signal = {.shape = item_shape},
                                .filter = {.shape = filter.shape()},
                                .type = type,
                                .mode = options.mode,
                                .correlate = options.correlate};
  RunToFile(client, files, {convolution, {signal.As(type), filter.As(type)}, batch_shape});
}

void StftOfFile(const Client& client, const FileOptions& files, const StftOptions& options) {
  InputArray signal(files.input);
  RequireAxes(signal, 1);
  const int64_t samples = signal.shape().back();
  if (samples < options.frame) {
    throw std::invalid_argument(fmt::format(
        "{}: the last axis must be time, and its {} samples are fewer than a frame of {}",
        signal.path(), samples, options.frame));
  }
  const Stft stft{.samples = samples,
                  .frame = options.frame,
                  .hop = options.hop.value_or(std::max<int64_t>(options.frame / 4, 1)),
                  .length = options.length,
                  .type = CommonType(signal.type(), Type::kF32),
                  .windowed = options.window != "none",
                  .result = options.result};
  FileJob job{stft, {signal.As(stft.type)}, SplitBatch(signal.shape(), 1).first};

  const Type window_type = TypeOf(HoldsDoubles(stft.type), false);
  std::vector<std::byte> window;
  if (options.window == "hann") {
    const std::vector<double> hann = HannWindow(stft.frame);
    window = ToDense({.item_bytes = 8, .data = std::as_bytes(std::span(hann))}, window_type);
  } else if (stft.windowed) {
    InputArray file(options.window);
    if (file.shape() != Shape{stft.frame}) {
      throw std::invalid_argument(
          fmt::format("{}: the window must have the frame's {} samples", file.path(), stft.frame));
    }
    const auto bytes = file.As(window_type);
    window.assign(bytes.begin(), bytes.end());
  }
  if (stft.windowed) job.inputs.emplace_back(window);
  RunToFile(client, files, std::move(job));
}

}  // namespace kiln::cli
