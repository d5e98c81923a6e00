// Fourier and trigonometric transforms, and the problems built on them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kiln/array.h"

namespace kiln {

enum class Precision : uint8_t { kF32, kF64, kF16 };  // kF16 is stored as f16 and computed in f32

// The direction that is divided by the length, as in NumPy. kOrtho divides both by its root.
enum class Norm : uint8_t { kBackward, kOrtho, kForward };

enum class Transform : uint8_t {
  kComplex,
  kRealToComplex,
  kComplexToReal,
  kDct1,
  kDct2,
  kDct3,
  kDct4,
  kDst1,
  kDst2,
  kDst3,
  kDst4,
};

// Operands: input, output. In place there is one operand.
struct Fft {
  // One batch item, with the transform's lengths on its axes. For a real transform this is the real
  // side, and the complex side has n / 2 + 1 elements on the last of `axes`.
  std::vector<int64_t> shape;
  // Empty: all axes.
  std::vector<int> axes;
  Transform transform = Transform::kComplex;
  Precision precision = Precision::kF32;
  // Unset: forward, except for kComplexToReal.
  std::optional<bool> inverse;
  Norm norm = Norm::kBackward;
  // Replaces the factor that `norm` gives.
  std::optional<double> scale;
  // SciPy's weights on the end points of a DCT or DST. Unset: on with Norm::kOrtho.
  std::optional<bool> orthogonalize;
  // The rows of a real array are by default padded to hold the complex result.
  bool in_place = false;
  // On a transformed axis a shorter input is padded with zeros and a longer one is cropped.
  Array input;
  // On a transformed axis a shorter output keeps the leading elements.
  Array output;
};

// Convolution or correlation over all axes. Operands: signal, filter, output.
struct Convolution {
  enum class Mode : uint8_t { kFull, kSame, kValid, kCircular };
  Array signal;
  Array filter;
  Type type = Type::kF32;
  Mode mode = Mode::kFull;
  bool correlate = false;
  // With kCircular: the filter operand holds the filter's forward transform.
  bool filter_is_spectrum = false;
  Array output;
};

// The transforms of overlapping frames of a signal, as [frame][bin]. Only whole frames are taken.
// Operands: signal, window (if windowed), output.
struct Stft {
  enum class Result : uint8_t { kComplex, kMagnitude, kPower };
  int64_t samples = 0;
  int64_t frame = 0;
  int64_t hop = 0;
  // Frames are padded with zeros to this length. 0: the frame's length.
  int64_t length = 0;
  // A real signal gives length / 2 + 1 bins. The window is real.
  Type type = Type::kF32;
  bool windowed = true;
  Result result = Result::kComplex;
  double scale = 1;
};

}  // namespace kiln
