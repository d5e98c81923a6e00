#include "tests/fft/harness.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <thread>

#include "kernels/core/types.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {
namespace {

constexpr int64_t kGuardBytes = 512;

int64_t UnitOf(const Strided& view) { return SizeOf(view.planar ? RealOf(view.type) : view.type); }

// For a value that f16 holds exactly and that is not subnormal.
uint16_t EncodeHalf(double value) {
  if (value == 0) return 0;
  int exponent = 0;
  const double fraction = std::frexp(std::abs(value), &exponent);
  return (value < 0 ? 0x8000 : 0) + ((exponent + 13) << 10) + static_cast<int>(fraction * 2048);
}

double DecodeHalf(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  if (exponent == 31) return std::numeric_limits<double>::quiet_NaN();
  const double size =
      std::ldexp((bits & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return bits >= 0x8000 ? -size : size;
}

template <typename T>
T LoadAs(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <typename T>
void StoreAs(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

Type RealType(Precision precision) {
  if (precision == Precision::kF16) return Type::kF16;
  return precision == Precision::kF64 ? Type::kF64 : Type::kF32;
}

// In place and with default strides, real rows are padded and items have room for the bins.
void PadRealRows(Strided& real, Strided& bins, int real_axis) {
  Shape padded = bins.shape;
  padded[real_axis + 1] *= 2;
  for (size_t axis = 0; axis < padded.size(); ++axis) {
    real.strides[axis] = CountOf({padded.begin() + axis + 1, padded.end()});
  }
}

int64_t Pick(std::mt19937_64& random, int64_t count) {
  return static_cast<int64_t>(random() % count);
}

// The axes and the batch in any order and direction, with gaps.
void Scatter(std::mt19937_64& random, Array& array, const Shape& implied, int64_t batch) {
  Shape extents = array.shape.empty() ? implied : array.shape;
  extents.push_back(batch);
  std::vector<int> order(extents.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  array.strides.resize(extents.size());
  int64_t span = 1 + Pick(random, 3) / 2;
  for (const int axis : order) {
    array.strides[axis] = Pick(random, 5) == 0 ? -span : span;
    span = span * extents[axis] + Pick(random, 3);
  }
  array.distance = array.strides.back();
  array.strides.pop_back();
}

}  // namespace

bool OnGpu() { return SharedClient().Devices().at(0).family != "cpu"; }

const Client& HopperClient() {
  if (OnGpu()) return SharedClient();
  static const Daemon daemon({.flags = {"--family=hopper", "--local-bytes=231424"}});
  static const Client client = daemon.Connect();
  return client;
}

const Client& CrampedClient() {
  static const Daemon daemon({.flags = {"--family=gpu", "--local-bytes=2048"}});
  static const Client client = daemon.Connect();
  return client;
}

void UnderOclgrind(const std::function<void(const Client&)>& work) {
  if (OnGpu()) return work(CrampedClient());
  const Daemon daemon({.flags = {"--device=all", "--family=gpu", "--local-bytes=2048"},
                       .wrapper = {"oclgrind", "--data-races", "--uniform-writes"}});
  work(daemon.Connect());
  for (const char* report : {"data race", "Invalid read", "Invalid write", "divergence"}) {
    EXPECT_EQ(daemon.Log().find(report), std::string::npos) << daemon.Log().substr(0, 3000);
  }
}

void ForEachCase(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads(OnGpu() ? std::thread::hardware_concurrency() : 1);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t i = next++; i < count; i = next++) work(i);
    });
  }
}

Tensor RandomTensor(const Shape& shape, Type type, uint64_t seed) {
  const double steps = std::ldexp(1, IsDouble(type) ? 52 : RealOf(type) == Type::kF16 ? 10 : 23);
  Tensor tensor{shape};
  for (const std::complex<double> value :
       RandomValues<std::complex<double>>(CountOf(shape), seed)) {
    tensor.values.emplace_back(std::round(value.real() * steps) / steps,
                               IsComplex(type) ? std::round(value.imag() * steps) / steps : 0);
  }
  return tensor;
}

Strided Strided::Of(const Array& array, const Shape& implied, Type type, int64_t batch) {
  Strided view{type, array.shape.empty() ? implied : array.shape, array.strides, array.planar};
  for (size_t axis = 0; array.strides.empty() && axis < view.shape.size(); ++axis) {
    view.strides.push_back(CountOf({view.shape.begin() + axis + 1, view.shape.end()}));
  }
  view.strides.insert(view.strides.begin(), array.distance.value_or(CountOf(view.shape)));
  view.shape.insert(view.shape.begin(), batch);
  return view;
}

Memory::Memory(const Client& client, const std::vector<Strided>& views, int64_t shift)
    : client_(client), unit_(UnitOf(views[0])) {
  int64_t below = 0;
  int64_t above = 0;
  for (const Strided& view : views) {
    int64_t low = 0;
    int64_t high = 1;
    for (size_t axis = 0; axis < view.shape.size(); ++axis) {
      (view.strides[axis] < 0 ? low : high) += (view.shape[axis] - 1) * view.strides[axis];
    }
    below = std::max(below, -low * UnitOf(view));
    above = std::max(above, high * UnitOf(view));
  }
  origin_ = RoundUp(below, 16) + kGuardBytes + shift * unit_;
  parts_.assign(views[0].planar ? 2 : 1,
                std::vector<std::byte>(origin_ + above + kGuardBytes, std::byte{0xff}));
}

void Memory::ForEachScalar(const Strided& view,
                           const std::function<void(size_t, int64_t, size_t, bool)>& visit) const {
  size_t element = 0;
  ForEachIndex(view.shape, [&](const Shape& index) {
    const int64_t byte =
        origin_ + UnitOf(view) * std::inner_product(index.begin(), index.end(),
                                                    view.strides.begin(), int64_t{0});
    visit(0, byte, element, false);
    if (view.planar) {
      visit(1, byte, element, true);
    } else if (IsComplex(view.type)) {
      visit(0, byte + SizeOf(view.type) / 2, element, true);
    }
    ++element;
  });
}

void Memory::Write(const Strided& view, const Tensor& tensor) {
  ForEachScalar(view, [&](size_t part, int64_t byte, size_t element, bool imaginary) {
    const Exact& whole = tensor.values[element];
    const auto value = static_cast<double>(imaginary ? whole.imag() : whole.real());
    std::byte* to = &parts_[part][byte];
    if (IsDouble(view.type)) return StoreAs(to, value);
    if (RealOf(view.type) == Type::kF16) return StoreAs(to, EncodeHalf(value));
    StoreAs(to, static_cast<float>(value));
  });
}

void Memory::Bind(std::vector<ArrayRef>& operands) {
  for (std::vector<std::byte>& part : parts_) {
    operands.emplace_back(buffers_.emplace_back(client_.Upload(part)), origin_ / unit_);
  }
}

void Memory::Fetch(const std::vector<Strided>& views) {
  Parts expected = parts_;
  for (size_t part = 0; part < parts_.size(); ++part) buffers_[part].Download(parts_[part]);
  for (const Strided& view : views) {
    ForEachScalar(view, [&](size_t part, int64_t byte, size_t, bool) {
      std::memcpy(&expected[part][byte], &parts_[part][byte], SizeOf(RealOf(view.type)));
    });
  }
  EXPECT_TRUE(expected == parts_) << "bytes outside the output have changed";
}

Tensor Memory::Read(const Strided& view) const {
  Tensor tensor{view.shape, std::vector<Exact>(CountOf(view.shape))};
  ForEachScalar(view, [&](size_t part, int64_t byte, size_t element, bool imaginary) {
    const std::byte* from = &parts_[part][byte];
    const double value = IsDouble(view.type)               ? LoadAs<double>(from)
                         : RealOf(view.type) == Type::kF16 ? DecodeHalf(LoadAs<uint16_t>(from))
                                                           : LoadAs<float>(from);
    imaginary ? tensor.values[element].imag(value) : tensor.values[element].real(value);
  });
  return tensor;
}

std::string Describe(const Case& test) {
  const Fft& fft = test.fft;
  const auto side = [](const Array& array) {
    return fmt::format("{{{}}} strides {{{}}} distance {}{}", fmt::join(array.shape, ", "),
                       fmt::join(array.strides, ", "), array.distance.value_or(0),
                       array.planar ? " planar" : "");
  };
  return fmt::format(
      "shape {{{}}} axes {{{}}} transform {} {} inverse {} norm {}{} batch {} shift {}; "
      "input {}; output {}",
      fmt::join(fft.shape, ", "), fmt::join(fft.axes, ", "), static_cast<int>(fft.transform),
      NameOf(RealType(fft.precision)), fft.inverse ? int{*fft.inverse} : -1,
      static_cast<int>(fft.norm), fft.in_place ? " in place" : "", test.batch, test.shift,
      side(fft.input), side(fft.output));
}

void Check(const Client& client, const Case& test) {
  SCOPED_TRACE(Describe(test));
  const Fft& fft = test.fft;
  const Type real = RealType(fft.precision);
  const auto type = [&](Transform complex_too) {
    return fft.transform == Transform::kComplex || fft.transform == complex_too ? ComplexOf(real)
                                                                                : real;
  };
  Strided from =
      Strided::Of(fft.input, ImpliedInput(fft), type(Transform::kComplexToReal), test.batch);
  Strided to =
      Strided::Of(fft.output, ImpliedOutput(fft), type(Transform::kRealToComplex), test.batch);
  if (fft.in_place && from.type != to.type) {
    IsComplex(to.type) ? PadRealRows(from, to, AxesOf(fft).back())
                       : PadRealRows(to, from, AxesOf(fft).back());
  }
  const Tensor input = RandomTensor(from.shape, from.type, Seed());
  Memory first(client, fft.in_place ? std::vector{from, to} : std::vector{from}, test.shift);
  Memory second(client, {to}, test.shift);
  first.Write(from, input);
  std::vector<ArrayRef> operands;
  first.Bind(operands);
  if (!fft.in_place) second.Bind(operands);
  try {
    client.Run(fft, operands, {.batch = test.batch});
  } catch (const Error& error) {
    FAIL() << error.what();
  }
  Memory& result = fft.in_place ? first : second;
  result.Fetch(fft.in_place ? std::vector{from, to} : std::vector{to});
  if (!fft.in_place) first.Fetch({});

  const Tensor expected = Resized(Transformed<long double>(fft, input), to.shape);
  const Tensor peer =
      IsDouble(real) ? Transformed<double>(fft, input) : Transformed<float>(fft, input);
  const double epsilon = std::ldexp(1, IsDouble(real) ? -52 : -23);
  // Rounding the result to f16 costs at most half a unit in its last place.
  const double bound = real == Type::kF16
                           ? std::ldexp(1, -11)
                           : std::max(3 * ErrorOf(Resized(peer, to.shape), expected), 2 * epsilon);
  EXPECT_LE(ErrorOf(result.Read(to), expected), bound);
}

void CheckAll(const Client& client, const std::vector<Case>& tests) {
  ForEachCase(tests.size(), [&](size_t i) { Check(client, tests[i]); });
}

Case RandomCase(std::mt19937_64& random, const Shape& shape) {
  Case test{.fft = {.shape = shape}, .shift = Pick(random, 3) / 2};
  Fft& fft = test.fft;
  // Enough results for the error to be an average.
  test.batch = std::max(1 + Pick(random, 3), 512 / CountOf(shape));
  for (int axis = 0; axis < std::ssize(shape); ++axis) fft.axes.push_back(axis);
  if (Pick(random, 3) == 0) {
    std::ranges::shuffle(fft.axes, random);
    fft.axes.resize(1 + Pick(random, std::ssize(shape)));
  }
  fft.transform =
      static_cast<Transform>(Pick(random, 3) > 0 ? Pick(random, 3) : 3 + Pick(random, 8));
  if (fft.transform == Transform::kDct1 && std::ranges::min(shape) < 2) {
    fft.transform = Transform::kDst1;
  }
  fft.precision = static_cast<Precision>(Pick(random, 7) % 5 % 3);
  fft.inverse = Pick(random, 2) == 0;
  // Only this norm keeps every result inside the range of f16.
  fft.norm = fft.precision == Precision::kF16 ? Norm::kOrtho : static_cast<Norm>(Pick(random, 3));
  fft.in_place = Pick(random, 4) == 0;
  const bool from_complex = fft.transform == Transform::kComplexToReal;
  const bool to_complex = fft.transform == Transform::kRealToComplex;
  if (fft.in_place) {
    // The bins must start on a whole complex element.
    if (to_complex) test.shift *= 2;
    if (from_complex || to_complex) return test;
    if (Pick(random, 2) == 0) Scatter(random, fft.input, shape, test.batch);
    fft.input.planar = fft.transform == Transform::kComplex && Pick(random, 3) == 0;
    fft.output = fft.input;
    return test;
  }
  if (Pick(random, 4) == 0) {
    fft.input.shape = ImpliedInput(fft);
    fft.output.shape = ImpliedOutput(fft);
    const int axis = fft.axes[Pick(random, std::ssize(fft.axes))];
    fft.input.shape[axis] = 1 + Pick(random, 2 * fft.input.shape[axis]);
    fft.output.shape[axis] -= Pick(random, CeilDiv(fft.output.shape[axis], 2));
  }
  if (Pick(random, 3) == 0) Scatter(random, fft.input, ImpliedInput(fft), test.batch);
  if (Pick(random, 3) == 0) Scatter(random, fft.output, ImpliedOutput(fft), test.batch);
  const bool complex = fft.transform == Transform::kComplex;
  fft.input.planar = (complex || from_complex) && Pick(random, 5) == 0;
  fft.output.planar = (complex || to_complex) && Pick(random, 5) == 0;
  return test;
}

}  // namespace kiln::test
