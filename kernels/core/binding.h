// The checks between a recipe and a job's memory, which every job passes before any launch.
#pragma once

#include <complex>
#include <cstdint>
#include <span>

#include "kernels/core/recipe.h"
#include "kernels/core/status.h"

namespace kiln {

// Where a job puts one operand.
struct Binding {
  // Operands with the same `memory` are compared by `start`, a byte position in it.
  const void* memory = nullptr;
  int64_t start = 0;
  // The bytes from `start` that belong to the operand.
  int64_t size = 0;
  // In elements.
  int64_t offset = 0;
  std::span<const int64_t> offsets;
  // The operand is copied to the device, where `offset` lands on an aligned address.
  bool copied = false;
};

// Checks the counts. The class says `aligned`: only a recipe tells the element sizes that decide
// it.
absl::StatusOr<JobClass> ClassOf(std::span<const Binding> bindings, int64_t batch,
                                 std::span<const std::complex<double>> scalars);

// The bytes that `batch` items touch, counted from the binding's start.
absl::StatusOr<Range> TouchedBytes(const Slot& slot, const Binding& binding, int64_t batch);

// The first bytes of a view's elements: over the whole batch, or in one item of a listed slot.
Layout BytesOf(const View& view, const Slot& slot, int64_t batch);

// Whether the touched bytes must hold the caller's data before the job runs.
bool NeedsContents(const Slot& slot, int64_t batch);

// Whether the job may use a recipe made for JobClass::aligned.
bool IsAligned(const Recipe& recipe, std::span<const Binding> bindings);

absl::Status CheckOperandCount(const Recipe& recipe, size_t count);

// Checks that every operand lies in its memory and that no output overlaps anything. Writes each
// operand's TouchedBytes to `touched`.
absl::Status CheckBindings(const Recipe& recipe, std::span<const Binding> bindings, int64_t batch,
                           std::span<Range> touched);

}  // namespace kiln
