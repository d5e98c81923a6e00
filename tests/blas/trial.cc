#include "tests/blas/trial.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstring>
#include <numeric>
#include <sstream>

#include "kernels/core/types.h"
#include "tests/support/daemon.h"

namespace kiln::test {
namespace {

using enum Routine;

constexpr int64_t kGuard = 32;

template <typename T>
T Load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Test data is exact in its type, so truncation will do.
void EncodePart(double part, Type type, std::byte* bytes) {
  const auto put = [&](auto value) { std::memcpy(bytes, &value, sizeof value); };
  const auto single = static_cast<float>(part);
  // Scaling by 2^-112 moves an f16's exponent, and its subnormals, to where f32 keeps them.
  const auto bits = std::bit_cast<uint32_t>(type == Type::kF16 ? single * 0x1p-112F : single);
  if (type == Type::kF64) put(part);
  if (type == Type::kF32) put(single);
  if (type == Type::kI64) put(static_cast<int64_t>(part));
  if (type == Type::kBF16) put(static_cast<uint16_t>(bits >> 16));
  if (type == Type::kF16) put(static_cast<uint16_t>((bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff)));
}

double DecodePart(const std::byte* bytes, Type type) {
  if (type == Type::kF64) return Load<double>(bytes);
  if (type == Type::kF32) return Load<float>(bytes);
  if (type == Type::kI64) return Load<int64_t>(bytes) == -1 ? NAN : Load<int64_t>(bytes) * 1.0;
  const uint32_t bits = Load<uint16_t>(bytes);
  if (type == Type::kBF16) return std::bit_cast<float>(bits << 16);
  if ((bits & 0x7c00) == 0x7c00) return NAN;
  return std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112;
}

double Epsilon(Type type) {
  if (type == Type::kF16) return 0x1p-11;
  if (type == Type::kBF16) return 0x1p-8;
  return IsDouble(type) ? 0x1p-53 : 0x1p-24;
}

void DrawFlags(Blas& blas, Draws& draws, bool plain) {
  const Routine routine = blas.routine;
  blas.order = draws.UpTo(Order::kRowMajor);
  blas.trans_a = draws.UpTo(Transpose::kConjugate);
  blas.trans_b = draws.UpTo(Transpose::kConjugate);
  blas.side = draws.UpTo(Side::kRight);
  blas.uplo = draws.UpTo(Triangle::kUpper);
  blas.diag = draws.UpTo(Diagonal::kUnit);
  if (IsOneOf(routine, {kSyrk, kSyr2k})) blas.trans_a = draws.UpTo(Transpose::kTranspose);
  if (IsOneOf(routine, {kHerk, kHer2k})) {
    blas.trans_a = draws.OneIn(2) ? Transpose::kNone : Transpose::kConjugateTranspose;
  }
  if (routine == kOmatcopy) blas.kl = blas.ku = 0;
  for (int64_t* step : {&blas.incx, &blas.incy, &blas.incz}) {
    if (!plain) *step = std::array{1, 1, 2, -1, -3}.at(draws.Between(0, 4));
  }
}

std::vector<Number> DrawScalars(const Blas& blas, Draws& draws, bool plain) {
  std::vector<Number> scalars;
  for (const bool real : RealScalars(blas.routine)) {
    const Number value = draws.Value(real ? RealOf(blas.type) : blas.type);
    scalars.push_back(!plain && draws.OneIn(4) ? static_cast<double>(draws.Between(0, 1)) : value);
  }
  if (blas.routine == kRotm) scalars[0] = static_cast<double>(draws.Between(-2, 1));
  return scalars;
}

// Where the items of one operand lie in a guarded buffer.
struct Placement {
  int64_t offset = kGuard;
  int64_t distance = 0;
  std::vector<int64_t> starts;

  Values Joined(const std::vector<Item>& items, size_t operand) const {
    Values all{items[0].operands[operand].type,
               std::vector(offset + distance * items.size() + kGuard, kUnused)};
    for (size_t item = 0; item < items.size(); ++item) {
      std::ranges::copy(items[item].operands[operand].elements,
                        all.elements.begin() + offset + starts[item]);
    }
    return all;
  }
};

std::string Describe(const Blas& blas, const std::vector<Item>& items) {
  std::ostringstream text;
  const auto flag = [](auto value) { return static_cast<int>(value); };
  text << "routine " << flag(blas.routine) << " type " << flag(blas.type) << " order "
       << flag(blas.order) << " trans " << flag(blas.trans_a) << flag(blas.trans_b) << " side "
       << flag(blas.side) << " uplo " << flag(blas.uplo) << " diag " << flag(blas.diag) << " m "
       << blas.m << " n " << blas.n << " k " << blas.k << " kl " << blas.kl << " ku " << blas.ku
       << " lda " << blas.lda.value_or(0) << " inc " << blas.incx << ',' << blas.incy << " batch "
       << items.size() << (blas.scalar_arrays ? " scalar arrays" : " scalars");
  for (const Number scalar : items[0].scalars) text << ' ' << scalar;
  return text.str();
}

// Rounding errors of a sum grow with the root of its length, and so does the sum itself.
testing::AssertionResult Compare(const Blas& blas, const std::vector<std::byte>& bytes,
                                 const Values& expected) {
  const std::vector<Number> actual = Decode(bytes, expected.type);
  const std::vector<std::byte> guard = Encode({expected.type, {kUnused}});
  const double growth = std::sqrt(static_cast<double>(std::max({blas.m, blas.n, blas.k}) + 1));
  double largest = 1;
  for (const Number value : expected.elements) largest = std::fmax(largest, std::abs(value));
  const double tolerance =
      expected.type == Type::kI64
          ? 0
          : 8 * Epsilon(ComputeTypeOf(blas.type)) * growth * std::max(largest, growth) +
                4 * Epsilon(blas.type) * largest;
  for (size_t i = 0; i < actual.size(); ++i) {
    const Number wanted = expected.elements[i];
    if (std::isnan(wanted.real())
            ? std::memcmp(&bytes[i * guard.size()], guard.data(), guard.size()) != 0
            : !(std::abs(actual[i] - wanted) <= tolerance)) {
      return testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", not " << wanted;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace

void UnderOclgrind(const std::function<void(const Client&)>& work) {
  Daemon daemon({.wrapper = {"oclgrind", "--data-races"}});
  const Client client = daemon.Connect();
  ASSERT_THAT(client.Devices().front().name, testing::HasSubstr("Oclgrind"));
  EXPECT_NO_THROW(work(client));
  EXPECT_EQ(daemon.Stop(SIGTERM), 0) << daemon.Log();
  EXPECT_THAT(daemon.Log(), testing::Not(testing::ContainsRegex("data race|Invalid |divergence")));
}

std::vector<std::byte> Encode(const Values& values) {
  const int64_t size = SizeOf(values.type);
  std::vector<std::byte> bytes(values.elements.size() * size, std::byte{0xff});
  for (size_t i = 0; i < values.elements.size(); ++i) {
    const Number value = values.elements[i];
    if (std::isnan(value.real())) continue;
    EncodePart(value.real(), RealOf(values.type), &bytes[i * size]);
    if (IsComplex(values.type)) {
      EncodePart(value.imag(), RealOf(values.type), &bytes[i * size + size / 2]);
    }
  }
  return bytes;
}

std::vector<Number> Decode(const std::vector<std::byte>& bytes, Type type) {
  const int64_t size = SizeOf(type);
  std::vector<Number> values(bytes.size() / size);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = {DecodePart(&bytes[i * size], RealOf(type)),
                 IsComplex(type) ? DecodePart(&bytes[i * size + size / 2], RealOf(type)) : 0};
  }
  return values;
}

testing::AssertionResult AgreesWithReference(const Client& client, Blas blas, Draws& draws,
                                             bool plain, std::optional<int64_t> batch) {
  DrawFlags(blas, draws, plain);
  // Lists and scalar arrays each cost a kernel of their own, so one type stands for all.
  const bool unusual = !plain && blas.type == Type::kC64 && draws.OneIn(3);
  blas.scalar_arrays = unusual;
  JobOptions options{.batch = batch.value_or(draws.OneIn(2) ? 1 : draws.Between(2, plain ? 2 : 5)),
                     .scalars = DrawScalars(blas, draws, plain)};
  const int64_t padding = draws.OneIn(2) ? 0 : draws.Between(1, 4);
  std::vector<Item> items;
  for (int64_t item = 0; item < options.batch; ++item) {
    if (unusual) options.scalars = DrawScalars(blas, draws, plain);
    items.push_back(DrawItem(blas, options.scalars, padding, draws));
  }

  std::vector<Placement> placements;
  std::vector<ArrayRef> operands;
  for (const Values& values : items[0].operands) {
    Placement place{kGuard + (plain ? 0 : draws.Between(0, 3)),
                    std::ssize(values.elements) + draws.Between(0, 2)};
    for (int64_t item = 0; item < options.batch; ++item) {
      place.starts.push_back((unusual ? options.batch - 1 - item : item) * place.distance);
    }
    const std::vector<std::byte> bytes = Encode(place.Joined(items, operands.size()));
    operands.emplace_back(client.Upload(bytes), place.offset,
                          unusual ? place.starts : std::vector<int64_t>{});
    blas.distances.push_back(place.distance);
    placements.push_back(place);
  }
  if (blas.scalar_arrays) {
    const std::vector<bool> real = RealScalars(blas.routine);
    for (size_t scalar = 0; scalar < real.size(); ++scalar) {
      Values values{real[scalar] ? RealOf(blas.type) : blas.type};
      for (const Item& item : items) values.elements.push_back(item.scalars[scalar]);
      const std::vector<std::byte> bytes = Encode(values);
      operands.emplace_back(client.Upload(bytes));
      blas.distances.push_back(1);
    }
    options.scalars.clear();
  }

  try {
    client.Run(blas, operands, options);
  } catch (const Error& error) {
    return testing::AssertionFailure() << Describe(blas, items) << ": " << error.what();
  }
  for (Item& item : items) RunReference(blas, item);
  for (size_t operand = 0; operand < placements.size(); ++operand) {
    testing::AssertionResult result = Compare(blas, operands[operand].buffer.Read<std::byte>(),
                                              placements[operand].Joined(items, operand));
    if (!result) return result << " in operand " << operand << " of " << Describe(blas, items);
  }
  return testing::AssertionSuccess();
}

}  // namespace kiln::test
