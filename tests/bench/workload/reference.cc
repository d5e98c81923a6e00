#include "tests/bench/workload/reference.h"

#include <algorithm>
#include <cmath>

#include "kernels/core/types.h"

namespace kiln::bench {
namespace {

constexpr int64_t kStretchLength = 1 << 15;
constexpr size_t kMaxStretches = 24;

double ToleranceOf(Type real) {
  switch (real) {
    case Type::kF64:
      return 1e-12;
    case Type::kF32:
      return 5e-5;
    case Type::kF16:
      return 5e-3;
    default:
      return 2e-2;
  }
}

}  // namespace

Reference::Reference(const Workload& workload) : batch_(workload.batch) {
  for (const Operand& operand : workload.operands) real_types_.push_back(RealOf(operand.type));
  const bool tf32 = workload.blas() && workload.blas()->math == Math::kTf32;
  tolerance_ = ToleranceOf(tf32 ? Type::kF16 : real_types_.front());
  workload.blas() ? AddBlasResults(workload, *this) : AddTransformResults(workload, *this);
  KeepAFewStretches();
}

void Reference::Add(int operand, int64_t index, Complex value, bool complex) {
  samples_.push_back({operand, complex ? 2 * index : index, value.real()});
  if (complex) samples_.push_back({operand, 2 * index + 1, value.imag()});
}

std::vector<int64_t> Reference::Items(double work_for_each) const {
  if (batch_ == 1 || work_for_each > 1e6) return {batch_ - 1};
  return {0, batch_ * 3 / 7, batch_ - 1};
}

void Reference::KeepAFewStretches() {
  std::ranges::sort(samples_);
  std::vector<Stretch> all;
  for (const Sample& sample : samples_) {
    if (all.empty() || all.back()[0].operand != sample.operand ||
        sample.position - all.back()[0].position >= kStretchLength) {
      all.emplace_back();
    }
    all.back().push_back(sample);
  }
  const size_t kept = std::min(all.size(), kMaxStretches);
  for (size_t i = 0; i < kept; ++i) {
    stretches_.push_back(std::move(all[i * (all.size() - 1) / std::max<size_t>(kept - 1, 1)]));
  }
  samples_ = std::vector<Sample>();
}

double Reference::Error(const Read& read, double scale) const {
  double difference = 0;
  double norm = 0;
  for (const Stretch& stretch : stretches_) {
    const Sample& first = stretch.front();
    const Type type = real_types_[first.operand];
    std::vector<std::byte> bytes((stretch.back().position - first.position + 1) * SizeOf(type));
    read(first.operand, first.position * SizeOf(type), bytes);
    for (const Sample& sample : stretch) {
      const double value = Decode(type, &bytes[(sample.position - first.position) * SizeOf(type)]);
      difference += std::norm(value * scale - sample.value);
      norm += std::norm(sample.value);
    }
  }
  return std::sqrt(norm > 0 ? difference / norm : difference);
}

}  // namespace kiln::bench
