#include "tests/reliability/load/mixed_jobs.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <numbers>

#include "tests/support/data.h"

namespace kiln::test {
namespace {

constexpr double kTolerance = 1e-5;
constexpr int64_t kLength = 32;

bool IsTransformOf(std::span<const std::complex<float>> output,
                   std::span<const std::complex<float>> input, size_t length) {
  std::vector<std::complex<double>> roots(length);
  for (size_t i = 0; i < length; ++i)
    roots[i] = std::polar(1.0, -2 * std::numbers::pi * i / length);
  std::vector<std::complex<double>> expected(input.size());
  for (size_t i = 0; i < input.size(); ++i) {
    const size_t bin = i % length;
    for (size_t j = 0; j < length; ++j) {
      expected[i] += roots[bin * j % length] * std::complex<double>(input[i - bin + j]);
    }
  }
  return RelativeError(output, expected) < kTolerance;
}

}  // namespace

bool MixedJobs::Run(Kind kind) {
  switch (kind) {
    case kFft:
      return Transform(random_() % 2 ? kLength : 30, 1 + random_() % 3);
    case kGemm:
      return Multiply();
    case kManyFutures:
      return ManyFutures();
    case kSharedArrays:
      return SharedArrays();
    default:
      return DeviceBuffers();
  }
}

std::vector<MixedJobs::Value> MixedJobs::Fresh(size_t count) {
  return RandomValues<Value>(count, random_());
}

bool MixedJobs::Transform(int64_t length, int64_t batch) {
  const std::vector<Value> input = Fresh(length * batch);
  std::vector<Value> output(input.size());
  client_.Run(Fft{.shape = {length}}, {input, output}, {.batch = batch});
  return IsTransformOf(output, input, length);
}

// It adds to C, so a job that took effect twice would show.
bool MixedJobs::Multiply() {
  const int64_t m = 9 + random_() % 4;
  const int64_t n = 7;
  const int64_t k = 11;
  const auto a = RandomValues<double>(m * k, random_());
  const auto b = RandomValues<double>(k * n, random_());
  auto c = RandomValues<double>(m * n, random_());
  std::vector<double> expected = c;
  for (int64_t i = 0; i < m * n; ++i) {
    for (int64_t j = 0; j < k; ++j) expected[i] += 2 * a[i % m + j * m] * b[j + i / m * k];
  }
  client_.Run(Blas{.type = Type::kF64, .m = m, .n = n, .k = k}, {a, b, c}, {.scalars = {2, 1}});
  return RelativeError(c, expected) < 1e-13;
}

bool MixedJobs::ManyFutures() {
  constexpr int kJobs = 8;
  const std::vector<Value> input = Fresh(kJobs * kLength);
  std::vector<Value> output(input.size());
  std::vector<Future> futures(kJobs);
  for (int job = 0; job < kJobs; ++job) {
    futures[job] = client_.Submit(Fft{.shape = {kLength}},
                                  {std::span(input).subspan(job * kLength, kLength),
                                   std::span(output).subspan(job * kLength, kLength)});
  }
  for (const Future& future : futures) future.Get();
  return IsTransformOf(output, input, kLength);
}

bool MixedJobs::SharedArrays() {
  constexpr int64_t kBatch = 64;
  const std::vector<Value> input = Fresh(kBatch * kLength);
  const SharedArray<Value> both = client_.AllocateShared<Value>(2 * input.size());
  std::ranges::copy(input, both.begin());
  const std::span<Value> output = both.span().last(input.size());
  client_.Run(Fft{.shape = {kLength}}, {both.span().first(input.size()), output},
              {.batch = kBatch});
  return IsTransformOf(output, input, kLength);
}

// The rest of the buffer must read as zeros, whoever had its memory before.
bool MixedJobs::DeviceBuffers() {
  constexpr int64_t kBatch = 16;
  const std::vector<Value> input = Fresh(kBatch * kLength);
  const Buffer from = client_.Upload(input);
  const Buffer to = client_.Allocate((input.size() + random_() % 50'000) * sizeof(Value));
  const Plan plan = client_.CreatePlan(Fft{.shape = {kLength}}, {.batch = kBatch});
  const Future job = plan.Submit({from, to}, {.batch = kBatch});
  const std::vector<Value> all = to.Read<Value>();
  job.Get();
  return IsTransformOf(std::span(all).first(input.size()), input, kLength) &&
         std::all_of(all.begin() + input.size(), all.end(), [](Value x) { return x == Value(); });
}

Outcomes& Outcomes::In(const std::string& file) {
  const int descriptor = open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  void* memory =
      ftruncate(descriptor, sizeof(Outcomes)) == 0
          ? mmap(nullptr, sizeof(Outcomes), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
          : MAP_FAILED;
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), file);
  close(descriptor);
  return *static_cast<Outcomes*>(memory);
}

}  // namespace kiln::test
