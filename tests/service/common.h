// A small transform with its reference, and checks of errors.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <complex>
#include <functional>
#include <numbers>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "kiln/client.h"
#include "tests/support/daemon.h"
#include "tests/support/data.h"

namespace kiln::test {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Complex = std::complex<float>;
using Signal = std::vector<Complex>;

// One length for nearly every test, as each kernel takes a second to compile.
inline constexpr int64_t kLength = 16;
inline constexpr double kTolerance = 1e-6;
inline const Fft kFft{.shape = {kLength}};
inline const Fft kInPlace{.shape = {kLength}, .in_place = true};

// By the definition, for each item.
inline std::vector<std::complex<double>> Dft(std::span<const Complex> in) {
  std::vector<std::complex<double>> roots(kLength);
  for (int k = 0; k < kLength; ++k) roots[k] = std::polar(1.0, -2 * std::numbers::pi * k / kLength);
  std::vector<std::complex<double>> out(in.size());
  for (size_t i = 0; i < in.size(); ++i) {
    const size_t k = i % kLength;
    for (size_t j = 0; j < kLength; ++j)
      out[i] += std::complex<double>(in[i - k + j]) * roots[j * k % kLength];
  }
  return out;
}

inline bool Transforms(const Client& client) {
  const Signal in = RandomValues<Complex>(kLength);
  Signal out(kLength);
  client.Run(kFft, {in, out});
  return RelativeError(out, Dft(in)) < kTolerance;
}

inline testing::AssertionResult Fails(Code code, const std::string& text,
                                      const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.code() == code && std::string(error.what()).find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "it succeeded";
}

inline bool Eventually(const std::function<bool()>& condition) {
  for (const auto end = std::chrono::steady_clock::now() + 60s;
       std::chrono::steady_clock::now() < end;) {
    if (condition()) return true;
    std::this_thread::sleep_for(10ms);
  }
  return false;
}

// The log of a daemon that must refuse to start.
inline std::string RefusalOf(DaemonOptions options) {
  try {
    const Daemon daemon(std::move(options));
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "it started";
}

}  // namespace kiln::test
