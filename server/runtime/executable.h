// A recipe compiled for one device, and one job's progress through it.
#pragma once

#include <absl/container/inlined_vector.h>

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/core/device_spec.h"
#include "kernels/core/recipe.h"

namespace kiln::runtime {

struct Block;
struct Program;

// Rough figures, good enough to cut work into turns of about equal length.
struct Pace {
  double item_seconds = 0;
  // How long one job may keep the device before others get a turn.
  double turn_seconds = 0;
  int64_t max_slice_items = 1;

  static Pace Of(const Recipe& recipe, const DeviceSpec& device);
  int64_t SliceItems(int64_t batch) const;
};

// Immutable, and shared by all jobs of its class.
struct Executable {
  Recipe recipe;
  Pace pace;
  std::vector<std::shared_ptr<Program>> programs;
  std::vector<std::shared_ptr<Block>> tables;
  // What it holds on the host and the device.
  int64_t bytes = 0;
};

// Where a slot lies. Both are null for a slot that the job does not touch.
struct Placement {
  const Block* block = nullptr;
  // Of the first item's element 0, which may itself lie outside the block.
  int64_t origin_bytes = 0;
  const Block* offsets = nullptr;
};

// What it points to must last until the device has finished it.
struct Run {
  const Executable* executable = nullptr;
  absl::InlinedVector<Placement, 4> slots;
  int64_t batch = 1;
  std::span<const std::complex<double>> scalars;

  // Kept by Queue::Advance.
  int64_t next_item = 0;
  size_t next_launch = 0;
  std::vector<std::shared_ptr<Block>> scratch;

  bool issued() const { return next_item >= batch || executable->recipe.launches.empty(); }
};

}  // namespace kiln::runtime
