// Seeded data, and guard bytes around it.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <random>
#include <span>
#include <type_traits>
#include <vector>

namespace kiln::test {

// The integer in an environment variable.
inline int64_t Setting(const char* variable, int64_t fallback) {
  const char* text = std::getenv(variable);
  return text != nullptr && *text != '\0' ? std::strtoll(text, nullptr, 10) : fallback;
}

inline uint64_t Seed() { return Setting("KILN_TEST_SEED", 1); }
// How many cases a property test tries: `usual` times $KILN_TEST_SCALE.
inline int64_t Cases(int64_t usual) { return usual * Setting("KILN_TEST_SCALE", 1); }

// Real or complex values, with parts in [-1, 1).
template <typename T>
std::vector<T> RandomValues(size_t count, uint64_t seed = Seed()) {
  std::mt19937_64 engine(seed);
  std::uniform_real_distribution<double> part(-1, 1);
  std::vector<T> values(count);
  for (T& value : values) {
    if constexpr (std::is_arithmetic_v<T>) {
      value = static_cast<T>(part(engine));
    } else {
      value = T(std::complex<double>{part(engine), part(engine)});
    }
  }
  return values;
}

// The L2 norm of the difference over that of `expected`, or over 1 if that is 0. NaN stays NaN.
template <typename Actual, typename Expected>
double RelativeError(const Actual& actual, const Expected& expected) {
  if (std::size(actual) != std::size(expected)) return INFINITY;
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < std::size(expected); ++i) {
    const std::complex<double> wanted(expected[i]);
    difference += std::norm(std::complex<double>(actual[i]) - wanted);
    size += std::norm(wanted);
  }
  return std::sqrt(difference / (size == 0 ? 1 : size));
}

// Values between two guards, whose bytes read as NaN in every floating-point type. Upload all() to
// a buffer and give kGuard as the operand's offset, so that the guards are on the device too.
template <typename T>
class Guarded {
 public:
  static constexpr int64_t kGuard = 64;

  // The values start as guard bytes too.
  explicit Guarded(size_t count) : all_(count + 2 * kGuard) {
    std::ranges::fill(std::as_writable_bytes(all()), kGuardByte);
  }
  explicit Guarded(const std::vector<T>& contents) : Guarded(contents.size()) {
    std::ranges::copy(contents, values().begin());
  }

  std::span<T> all() { return all_; }
  std::span<T> values() { return all().subspan(kGuard, all_.size() - 2 * kGuard); }
  bool Intact() const {
    return IsGuard(std::span(all_).first(kGuard)) && IsGuard(std::span(all_).last(kGuard));
  }
  static bool IsGuard(std::span<const T> part) {
    return std::ranges::all_of(std::as_bytes(part), [](std::byte b) { return b == kGuardByte; });
  }

 private:
  static constexpr std::byte kGuardByte{0xff};
  std::vector<T> all_;
};

}  // namespace kiln::test
