// A job bound to its memory: validated, baked, and sent to the right kind of worker.
#pragma once

#include <absl/container/inlined_vector.h>

#include <memory>
#include <vector>

#include "kernels/core/binding.h"
#include "server/schedule/plans.h"
#include "server/schedule/station.h"

namespace kiln::schedule {

template <typename T>
using PerOperand = absl::InlinedVector<T, 4>;

// Without the operands' memory, which Bind adds.
PerOperand<Binding> BindingsOf(const Job& job);

class JobOperation : public SteppedOperation {
 public:
  JobOperation(std::shared_ptr<Timeline> timeline, Ordering ordering, Done done, Job job);

  // `buffers` has each operand's buffer, or null for host memory.
  absl::Status Bind(PerOperand<std::shared_ptr<Buffer>> buffers, Station& station, int device);
  // Validates the job if its executable is there, and says whether it was. It never blocks.
  absl::StatusOr<bool> TryResolve(Plans& plans);
  // Plans, validates and compiles.
  absl::Status Resolve(Plans& plans);
  // Until it is resolved, every buffer counts as written.
  PerOperand<BufferUse> BufferUses() const;

  absl::Status RunStep(int64_t step, Worker& worker) override;

  const Job& job() const { return job_; }
  const Binding& binding(size_t slot) const { return bindings_[slot]; }
  // Null for an operand in host memory.
  const Buffer* buffer(size_t slot) const { return buffers_[slot].get(); }
  std::byte* host_bytes(size_t slot) const;
  // These need a resolved job.
  const runtime::Executable& executable() const { return *executable_; }
  const std::vector<Slot>& slots() const { return executable_->recipe.slots; }
  Range touched(size_t slot) const { return touched_[slot]; }

 private:
  void Start() override;
  void Conclude(const absl::Status& outcome) override;
  void StartOnBuffers();

  Job job_;
  Station* station_ = nullptr;
  int device_ = 0;
  JobClass class_;
  PerOperand<std::shared_ptr<Buffer>> buffers_;
  PerOperand<Binding> bindings_;
  PerOperand<Range> touched_;
  Plans::Executable executable_;
  std::vector<std::shared_ptr<runtime::Block>> offset_lists_;
  int64_t slice_items_ = 1;
};

}  // namespace kiln::schedule
