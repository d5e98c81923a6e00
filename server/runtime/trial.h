// Sample operands on a device, on which the tuner checks and times a problem's variants.
#pragma once

#include <memory>
#include <vector>

#include "server/runtime/executable.h"
#include "server/runtime/tuner.h"

namespace kiln::runtime {

class Queue;

class Trial {
 public:
  // Results are held against those of `reference`.
  static absl::StatusOr<Trial> Create(Device& device, Queue& queue, const TuningJob& job,
                                      const Executable& reference);

  // Fails with the distance if the result is not the reference's.
  absl::Status Check(const Executable& variant);
  // Seconds for a call, queued back to back. One that takes far longer than `best` is timed once.
  absl::StatusOr<double> Time(const Executable& variant, double best);

 private:
  struct Sample {
    Range bytes;
    std::shared_ptr<Block> data;
    std::shared_ptr<const Executable> fill;
    // Of an output only.
    std::shared_ptr<Block> expected;
    std::shared_ptr<const Executable> compare;

    Placement In(const std::shared_ptr<Block>& block) const { return {block.get(), -bytes.begin}; }
  };

  Trial(Queue& queue, const TuningJob& job) : queue_(queue), job_(job) {}
  absl::Status RunAndWait(const Run& run, int times = 1);
  absl::Status Refill(bool inputs_too);
  absl::Status RunJob(const Executable& executable, int times);

  Queue& queue_;
  const TuningJob& job_;
  std::vector<Sample> samples_;
  std::shared_ptr<Block> sums_;
  double tolerance_ = 0;
};

}  // namespace kiln::runtime
