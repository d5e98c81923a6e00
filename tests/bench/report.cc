#include "tests/bench/report.h"

#include <fmt/core.h>

#include <cmath>

#include "tests/bench/timing.h"

namespace kiln::bench {

Report::Report(bool tsv, const std::string& device)
    : tsv_(tsv), on_h100_(device.find("H100") != std::string::npos), notes_(tsv ? stderr : stdout) {
  fmt::print(notes_, "device: {}\n", device);
  fmt::print("{}", tsv ? "case\tsystem\tms\trelative_error\n"
                       : "case | our speed over the best other (* recorded) | ms, error, scratch "
                         "and tables | bake\n");
}

void Report::SetCopyRate(double bytes_per_second) {
  copy_rate_ = bytes_per_second;
  fmt::print(notes_, "copy: {:.0f} GB/s, read and written\n", copy_rate_ * 1e-9);
}

std::pair<double, std::string> Report::Ratio(const Entry& entry, const Workload& workload,
                                             const std::vector<Timing>& timings) {
  if (timings.empty() || timings[0].system != "kiln" || !timings[0].fault.empty()) return {};
  const double seconds = timings[0].milliseconds * 1e-3;
  if (workload.blas() && workload.blas()->routine == Routine::kGemm) {
    gemm_rate_ = workload.Flops() / seconds;
  }
  if (entry.yardstick == "copy") return {workload.Bytes() / seconds / copy_rate_, "copy"};
  if (entry.yardstick == "gemm") {
    return {gemm_rate_ > 0 ? workload.Flops() / seconds / gemm_rate_ : 0, "gemm"};
  }
  std::map<double, std::string> peers;
  std::map<std::string, double> recorded;
  if (on_h100_) recorded = entry.recorded;
  for (const Timing& timing : timings) {
    if (timing.system == "kiln" || !timing.fault.empty()) continue;
    peers[timing.milliseconds] = timing.system;
    // The recorded VkFFT is newer than Debian's, so the better of the two counts.
    if (timing.system != "vkfft") recorded.erase(timing.system);
  }
  for (const auto& [system, milliseconds] : recorded) peers.emplace(milliseconds, system + "*");
  if (peers.empty()) {
    return {workload.blas() ? 0 : workload.Bytes() / seconds / copy_rate_, "copy"};
  }
  return {peers.begin()->first * 1e-3 / seconds, peers.begin()->second};
}

void Report::Add(const Entry& entry, const Workload& workload, const Bake& bake,
                 const std::vector<Timing>& timings, double tolerance) {
  const auto [ratio, yardstick] = Ratio(entry, workload, timings);
  std::string verdict = ratio > 0 ? fmt::format("{:.2f}x {}", ratio, yardstick) : "";
  if (ratio > 0)
    ratios_[yardstick == "copy" || yardstick == "gemm" ? yardstick : "peers"].emplace(ratio,
                                                                                      entry.text);
  const bool judged = entry.yardstick != "peers" || yardstick != "copy";
  if (ratio > 0 && entry.target && on_h100_ && judged) {
    misses_ += ratio < *entry.target;
    verdict += fmt::format(" {} {:.2f}", ratio < *entry.target ? "MISSES" : "meets", *entry.target);
  }
  first_bakes_.push_back(bake.first_seconds);

  std::string line = fmt::format("{:<26} | {:<25}", entry.text, verdict);
  for (const Timing& timing : timings) {
    const bool ours = timing.system == "kiln";
    const bool wrong = timing.error && !(*timing.error <= tolerance);
    failures_ += ours && (wrong || !timing.fault.empty());
    if (!timing.fault.empty()) {
      fmt::print(notes_, "{}: {} FAILED: {}\n", entry.text, timing.system, timing.fault);
      continue;
    }
    const std::string error = timing.error ? fmt::format("{:.1e}", *timing.error) : "-";
    if (tsv_)
      fmt::print("{}\t{}\t{:.5f}\t{}\n", entry.text, timing.system, timing.milliseconds, error);
    line += fmt::format(" | {} {:.4f} {}", timing.system, timing.milliseconds, error);
    if (wrong) line += ours ? " WRONG" : " differs";
    if (timing.scratch_bytes.value_or(0) > 0) {
      line += fmt::format(" {:.2f} MiB", *timing.scratch_bytes * 0x1p-20);
    }
    if (!ours) continue;
    line += workload.Flops() > 0
                ? fmt::format(" {:.3g} TFLOP/s", workload.Flops() / timing.milliseconds * 1e-9)
                : fmt::format(" {:.0f} GB/s", workload.Bytes() / timing.milliseconds * 1e-6);
    if (!workload.blas()) {
      line += fmt::format(" ({:.2f} of copy)",
                          workload.Bytes() / timing.milliseconds * 1e3 / copy_rate_);
    }
    line += fmt::format(" {} pass", bake.passes);
  }
  if (!tsv_) {
    fmt::print("{} | {:.2f} s, cached {:.2f} ms\n", line, bake.first_seconds,
               bake.cached_seconds * 1e3);
  }
}

void Report::AddFailure(const Entry& entry, const std::string& reason) {
  ++failures_;
  fmt::print(notes_, "{}: kiln FAILED: {}\n", entry.text, reason);
}

bool Report::Finish() const {
  if (first_bakes_.size() > 1) {
    for (const auto& [yardstick, ratios] : ratios_) {
      double sum = 0;
      for (const auto& [ratio, name] : ratios) sum += std::log(ratio);
      fmt::print(notes_, "{} cases beside {}: geometric mean {:.2f}, worst {:.2f} ({})\n",
                 ratios.size(), yardstick, std::exp(sum / ratios.size()), ratios.begin()->first,
                 ratios.begin()->second);
    }
    fmt::print(notes_, "median first bake {:.2f} s{}\n", Median(first_bakes_),
               on_h100_ ? fmt::format(", {} under target", misses_) : "");
  }
  if (failures_ > 0) fmt::print(notes_, "{} of ours failed or were wrong\n", failures_);
  return failures_ == 0;
}

}  // namespace kiln::bench
