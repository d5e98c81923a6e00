// Which of the caller's bytes a job needs, and which it gives back.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "client/cpp/compaction.h"
#include "client/cpp/core.h"
#include "kiln/job.h"

namespace kiln::client {

// A problem as it is sent.
struct WireProblem {
  explicit WireProblem(const Problem& problem);
  Problem plain;
  v1::Problem message;
  std::string bytes;
};

// Sets all but the plan and the operands' memory.
void FillJob(const std::vector<ArrayRef>& operands, const JobOptions& options, v1::Job& job);

// The operands must outlive it.
class HostOperands {
 public:
  // One that the job touches.
  struct Operand {
    int index = 0;
    // The caller's memory, less whole elements that the job does not reach at either end. Of a
    // packed operand only the size counts, which is that of its dense form.
    std::span<std::byte> bytes;
    // Counted from `bytes`.
    int64_t offset = 0;
    // From the description's byte positions to those in `bytes`.
    int64_t shift = 0;
    const v1::OperandUse* use = nullptr;
    // Set if it is not copied.
    std::shared_ptr<Segment> segment;
    // Else the region that it is copied in.
    size_t region = 0;
    const host::StridedArray* packed = nullptr;
  };
  // Operands that overlap share one.
  struct Region {
    std::span<std::byte> bytes;
    bool input = false;
    bool output = false;
    // It is one operand, all of which is written and none read.
    bool overwritten = false;
    // If this is set, the region is its dense form.
    const host::StridedArray* packed = nullptr;
  };

  // Asks the daemon what the job does, unless that is known. `session` may be null. With a local
  // one, shared arrays are not copied.
  HostOperands(Core& core, const WireProblem& problem, const std::vector<ArrayRef>& operands,
               const JobOptions& options, Connection* session);
  HostOperands(const HostOperands&) = delete;
  HostOperands& operator=(const HostOperands&) = delete;

  // If operands are packed, the problem that takes their dense forms. Otherwise null.
  const std::shared_ptr<const WireProblem>& compact_problem() const { return compact_problem_; }
  const auto& operands() const { return operands_; }
  const auto& regions() const { return regions_; }
  // Whether a run that was cut short could have spoilt its own inputs.
  bool WritesSharedInputs() const;
  void CopyIn(size_t region, std::byte* copy) const;
  // Copies the elements that the job wrote from a copy of the region, and nothing between them.
  void CopyBack(size_t region, const std::byte* copy) const;

 private:
  void Add(int index, const ArrayRef& array);
  void PackWherePossible(Core& core, Connection* session, const Problem& problem,
                         const JobOptions& options);
  void FormRegions();

  const std::vector<ArrayRef>& arrays_;
  std::shared_ptr<const v1::Description> description_;
  std::shared_ptr<const WireProblem> compact_problem_;
  std::vector<std::optional<host::StridedArray>> packed_;
  absl::InlinedVector<Operand, 4> operands_;
  absl::InlinedVector<Region, 4> regions_;
};

}  // namespace kiln::client
