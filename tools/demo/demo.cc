// Runs an FFT and a GEMM on the daemon at KILN_ADDRESS, and checks them against plain sums.
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdio>
#include <numbers>
#include <random>
#include <vector>

#include "kiln/client.h"

namespace {

using Complex = std::complex<double>;

constexpr int64_t kSize = 1024;
constexpr double kTolerance = 1e-5;

// `exact(i)` is element i of the result, of which one row or column is checked.
template <typename T, typename Exact>
bool Show(const char* title, const kiln::Plan& plan, const std::vector<kiln::ArrayRef>& operands,
          int64_t batch, Exact exact) {
  plan.Run(operands, {.batch = batch});
  const auto start = std::chrono::steady_clock::now();
  plan.Run(operands, {.batch = batch});
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  const std::vector<T> result = operands.back().buffer.Read<T>();
  double wrong = 0;
  double whole = 0;
  for (int64_t i = 0; i < kSize; ++i) {
    const Complex expected = exact(i);
    wrong += std::norm(Complex(result[i]) - expected);
    whole += std::norm(expected);
  }
  const double error = std::sqrt(wrong / whole);
  std::printf("%-34s relative error %.1e, %.3f ms\n", title, error, time.count());
  return error < kTolerance;
}

bool RunBoth() {
  const kiln::Client client;
  std::printf("device: %s\n", client.Devices().front().name.c_str());
  std::vector<float> values(2 * kSize * kSize);
  std::mt19937 engine(1);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(engine);
  const kiln::Buffer input = client.Upload(values, 0);
  const kiln::Buffer output = client.Allocate(input.size_bytes());

  const auto bin = [&](int64_t k) {
    Complex sum = 0;
    for (int64_t i = 0; i < kSize; ++i) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(i * k % kSize) / kSize;
      sum += Complex(values[2 * i], values[2 * i + 1]) * std::polar(1.0, angle);
    }
    return sum;
  };
  const kiln::Plan fft = client.CreatePlan(kiln::Fft{.shape = {kSize}});
  const bool fft_right =
      Show<std::complex<float>>("1024 FFTs of 1024 complex64:", fft, {input, output}, kSize, bin);

  const auto entry = [&](int64_t row) {
    double sum = 0;
    for (int64_t k = 0; k < kSize; ++k) sum += double{values[row + k * kSize]} * values[k];
    return sum;
  };
  const kiln::Plan gemm = client.CreatePlan(kiln::Blas{.m = kSize, .n = kSize, .k = kSize});
  return Show<float>("SGEMM of 1024 x 1024 x 1024:", gemm, {input, input, output}, 1, entry) &&
         fft_right;
}

}  // namespace

int main() {
  try {
    return RunBoth() ? 0 : 1;
  } catch (const kiln::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
