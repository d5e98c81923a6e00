#include "tests/bench/workload/pattern.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <mutex>
#include <random>

namespace kiln::bench {
namespace {

constexpr int kPeriod = 500009;

template <typename T>
T Load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

// Rounds toward zero. No value of a pattern is near the top of the range of f16.
void Encode(Type real, double value, std::byte* to) {
  const auto store = [to](auto bits) { std::memcpy(to, &bits, sizeof(bits)); };
  const auto single = static_cast<float>(value);
  if (real == Type::kF64) return store(value);
  if (real == Type::kF32) return store(single);
  if (real == Type::kBF16) return store(uint16_t(std::bit_cast<uint32_t>(single) >> 16));
  // The scaling moves the exponents of f16, subnormals included, to the bottom of those of f32.
  const auto bits = std::bit_cast<uint32_t>(std::abs(single) * 0x1p-112F);
  store(uint16_t(bits >> 13 | (value < 0 ? 0x8000 : 0)));
}

}  // namespace

double Decode(Type real, const std::byte* from) {
  if (real == Type::kF64) return Load<double>(from);
  if (real == Type::kF32) return Load<float>(from);
  if (real == Type::kI64) return static_cast<double>(Load<int64_t>(from));
  const uint32_t bits = Load<uint16_t>(from);
  if (real == Type::kBF16) return std::bit_cast<float>(bits << 16);
  return std::bit_cast<float>((bits & 0x7fff) << 13) * (bits >> 15 ? -0x1p112 : 0x1p112);
}

Pattern::Pattern(Type real, std::vector<double> values, int64_t restart)
    : real_(real),
      values_(std::move(values)),
      restart_(restart),
      bytes_(values_.size() * SizeOf(real)) {
  for (size_t i = 0; i < values_.size(); ++i) {
    std::byte* place = &bytes_[i * SizeOf(real)];
    Encode(real, values_[i], place);
    values_[i] = Decode(real, place);
  }
}

std::shared_ptr<const Pattern> Pattern::Random(Type real, int seed) {
  static std::mutex mutex;
  static std::map<std::pair<Type, int>, std::shared_ptr<const Pattern>> made;
  const std::lock_guard lock(mutex);
  std::shared_ptr<const Pattern>& pattern = made[{real, seed}];
  if (!pattern) {
    std::mt19937_64 random(seed);
    std::vector<double> values(kPeriod);
    for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(random);
    pattern = std::make_shared<Pattern>(real, std::move(values), 0);
  }
  return pattern;
}

}  // namespace kiln::bench
