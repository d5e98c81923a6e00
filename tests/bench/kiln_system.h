// Our side: buffers and plans in the daemon.
#pragma once

#include <map>

#include "kiln/client.h"
#include "tests/bench/system.h"

namespace kiln::bench {

class KilnSystem : public System {
 public:
  KilnSystem(Client client, int device) : client_(std::move(client)), device_(device) {}

  void Allocate(int buffer, int64_t bytes) override {
    buffers_[buffer] = {};
    buffers_[buffer] = client_.Allocate(bytes, device_);
  }
  void Write(int buffer, std::span<const std::byte> from) override {
    buffers_[buffer].Upload(from);
  }
  void Repeat(int buffer, int64_t offset, int64_t bytes) override {
    const Type type = (offset | bytes) % 4 == 0 ? Type::kF32 : Type::kF16;
    client_.Submit(Blas{.routine = Routine::kCopy, .type = type, .n = bytes / SizeOf(type)},
                   {buffers_[buffer], {buffers_[buffer], offset / SizeOf(type)}});
  }
  void Read(int buffer, int64_t offset, std::span<std::byte> to) override {
    buffers_[buffer].Download(to, offset);
  }
  void Finish() override { client_.Synchronize(); }

  std::vector<Call> Prepare(const Workload& workload) override {
    std::vector<ArrayRef> operands;
    operands.reserve(workload.operands.size());
    for (int i = 0; i < std::ssize(workload.operands); ++i) operands.emplace_back(buffers_[i]);
    const JobOptions job = JobOf(workload);
    const Plan plan = client_.CreatePlan(workload.problem, job);
    const Description description = client_.Describe(workload.problem, job);
    return {{.enqueue = [=] { plan.Submit(operands, job); },
             .scratch_bytes = description.scratch_bytes + description.table_bytes}};
  }

  JobOptions JobOf(const Workload& workload) const {
    return {.batch = workload.batch, .scalars = workload.scalars, .device = device_};
  }
  const Client& client() const { return client_; }

 private:
  Client client_;
  int device_;
  std::map<int, Buffer> buffers_;
};

}  // namespace kiln::bench
