// Collects a Recipe while planners work through a problem.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/device_spec.h"
#include "kernels/core/recipe.h"
#include "kernels/core/status.h"

namespace kiln {

class RecipeBuilder {
 public:
  // `device` and `tuning` must outlive the builder.
  RecipeBuilder(const DeviceSpec& device, const Tuning& tuning, JobClass job)
      : device_(device), tuning_(tuning), job_(job) {}

  const DeviceSpec& device() const { return device_; }
  const JobClass& job() const { return job_; }

  // Declares the job's next operand, and checks its layout and that a write does not overlap
  // itself. Without a distance, items follow each other. A planar operand takes two slots.
  absl::StatusOr<Operand> AddOperand(const std::string& name, View view,
                                     std::optional<int64_t> distance, bool planar = false);
  // Declares the output of a transform in place, in the slots of its input. The two distances must
  // be the same number of bytes.
  absl::StatusOr<Operand> AddView(const Operand& input, View view);
  // Lets a job name the same elements for both. The kernels must then be right without `restrict`.
  void AllowInPlace(const Operand& input, const Operand& output);
  // Declares the job's next scalar.
  Coefficient AddScalar(std::complex<double> default_value,
                        Coefficient::Part part = Coefficient::Part::kWhole);
  // Validates a step on a value of this type and shape, and declares its operand if it has one.
  absl::StatusOr<PointwiseStep> AddPointwise(const Pointwise& step, Type type,
                                             std::span<const int64_t> shape,
                                             std::string_view field);

  Memory AddScratch(Scratch scratch);
  // Scratch that holds one array of this layout for each item, or one for the whole batch.
  Operand AddTemporary(Type type, Layout layout, bool per_item = true);
  Memory AddTable(Table table);
  // Equal kernels are compiled once. `launch.kernel` is set here.
  void AddLaunch(Kernel kernel, Launch launch);
  void LimitSlice(int64_t items);
  void AddFlops(double per_item) { recipe_.flops_per_item += per_item; }

  // The index of the variant to use: the tuned one if it is listed, otherwise 0. All variants must
  // give a right result, and `key` should be shared by the problems that one tuning suits.
  int Choose(std::string key, std::vector<std::string> variants);

  bool IsZero(const Coefficient& coefficient) const;
  // Whether element `layout.offset` of every item lies on a multiple of `bytes`.
  bool IsAligned(const Operand& operand, int64_t bytes) const;

  // Fails if the recipe needs more memory or precision than the device has.
  absl::StatusOr<Recipe> Finish() &&;

 private:
  absl::Status AttachView(const Operand& operand, View view);

  const DeviceSpec& device_;
  const Tuning& tuning_;
  JobClass job_;
  Recipe recipe_;
};

}  // namespace kiln
