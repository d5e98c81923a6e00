#include "server/schedule/engine_session.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "server/runtime/tuner.h"
#include "server/schedule/copy_operation.h"
#include "server/schedule/describe.h"
#include "server/schedule/job_operation.h"

namespace kiln::schedule {
namespace {

// Even an empty buffer takes a driver object, so there is a limit on their number too.
constexpr size_t kMaxBuffers = 65536;

struct PinnedMemory {
  std::shared_ptr<Tenant> tenant;
  Quota::Lease lease;
  std::shared_ptr<const void> pin;
};

class EngineSession : public Session {
 public:
  EngineSession(Facilities& facilities, std::shared_ptr<Tenant> tenant, Quota::Lease place)
      : facilities_(facilities),
        timeline_(std::make_shared<Timeline>(std::move(tenant))),
        place_(std::move(place)) {}

  ~EngineSession() override { timeline_->CancelAll(); }

  absl::StatusOr<BufferId> Allocate(int64_t bytes, std::optional<int> device) override {
    KILN_RETURN_IF_ERROR(facilities_.Health());
    if (bytes < 0) return Invalid("bytes", "{} is negative", bytes);
    auto buffer =
        std::make_shared<Buffer>(Buffer{.tenant = timeline_->shared_tenant(), .bytes = bytes});
    KILN_ASSIGN_OR_RETURN(buffer->device, facilities_.ChooseDevice(device ? device : HomeDevice()));
    KILN_ASSIGN_OR_RETURN(buffer->lease, buffer->tenant->device_bytes[buffer->device].Take(bytes));
    KILN_ASSIGN_OR_RETURN(buffer->block, facilities_.devices[buffer->device]->TakeZeroed(bytes));
    const std::lock_guard lock(mutex_);
    if (buffers_.size() == kMaxBuffers) {
      return absl::ResourceExhaustedError(
          fmt::format("a session has at most {} buffers", kMaxBuffers));
    }
    buffers_[++last_buffer_] = std::move(buffer);
    return BufferId{last_buffer_};
  }

  absl::Status Free(BufferId id) override {
    KILN_ASSIGN_OR_RETURN(const auto buffer, Find(id, "buffer"));
    const std::lock_guard lock(mutex_);
    buffers_.erase(id.value);
    return absl::OkStatus();
  }

  void Upload(BufferId to, int64_t offset_bytes, HostMemory from, Ordering ordering,
              Done done) override {
    Copy(to, offset_bytes,
         std::make_shared<CopyOperation>(timeline_, std::move(ordering), std::move(done),
                                         CopyOperation::Direction::kUpload, std::move(from)));
  }

  void Download(BufferId from, int64_t offset_bytes, HostMemory to, Ordering ordering,
                Done done) override {
    Copy(from, offset_bytes,
         std::make_shared<CopyOperation>(timeline_, std::move(ordering), std::move(done),
                                         CopyOperation::Direction::kDownload, std::move(to)));
  }

  void Submit(Job job, Ordering ordering, Done done) override {
    const auto operation = std::make_shared<JobOperation>(timeline_, std::move(ordering),
                                                          std::move(done), std::move(job));
    const absl::StatusOr<bool> resolved = Enter(operation);
    if (!resolved.ok()) return operation->Refuse(resolved.status());
    if (*resolved) return operation->Release();
    timeline_->tenant().Bake(facilities_.bakers, [operation, &plans = facilities_.plans] {
      operation->Fail(operation->Resolve(plans));
      operation->Release();
    });
  }

  void Cancel(uint64_t id) override { timeline_->Cancel(id); }

  absl::StatusOr<JobDescription> Describe(const Job& job, bool bake) override {
    KILN_RETURN_IF_ERROR(facilities_.Health());
    PerOperand<std::shared_ptr<Buffer>> buffers;
    KILN_ASSIGN_OR_RETURN(const int device, Locate(job, buffers));
    return DescribeJob(facilities_, timeline_->tenant(), job, device, bake);
  }

  absl::Status RetainPlan(std::shared_ptr<Plan> plan) override {
    const std::lock_guard lock(mutex_);
    if (!plans_.contains(plan)) {
      KILN_ASSIGN_OR_RETURN(Quota::Lease lease, timeline_->tenant().plans.Take(1));
      plans_[plan].lease = std::move(lease);
    }
    ++plans_[plan].references;
    return absl::OkStatus();
  }

  absl::Status ReleasePlan(const std::shared_ptr<Plan>& plan) override {
    const std::lock_guard lock(mutex_);
    const auto found = plans_.find(plan);
    if (found == plans_.end()) return absl::NotFoundError("plan: this session does not hold it");
    if (--found->second.references == 0) plans_.erase(found);
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<const void>> Pin(HostMemory memory) override {
    auto pinned =
        std::make_shared<PinnedMemory>(PinnedMemory{.tenant = timeline_->shared_tenant()});
    KILN_ASSIGN_OR_RETURN(pinned->lease,
                          pinned->tenant->pinned_bytes.Take(std::ssize(memory.bytes)));
    pinned->pin = facilities_.Pin(memory);
    return pinned;
  }

  absl::Status Tune(const Job& job, const std::function<bool(const TuningStep&)>& report) override {
    KILN_RETURN_IF_ERROR(facilities_.Health());
    KILN_ASSIGN_OR_RETURN(const int device, facilities_.ChooseDevice(job.device.value_or(0)));
    KILN_ASSIGN_OR_RETURN(const JobClass job_class, ClassOf({}, job.batch, job.scalars));
    absl::Status status =
        runtime::Tune(*facilities_.devices[device],
                      {job.plan->problem(), job_class, job.batch, job.scalars}, report);
    facilities_.plans.DropExecutables();
    return status;
  }

 private:
  struct RetainedPlan {
    Quota::Lease lease;
    int64_t references = 0;
  };

  absl::StatusOr<std::shared_ptr<Buffer>> Find(BufferId id, std::string_view field) {
    const std::lock_guard lock(mutex_);
    if (const auto found = buffers_.find(id.value); found != buffers_.end()) return found->second;
    return absl::NotFoundError(fmt::format("{}: this session has no buffer {}", field, id.value));
  }

  int HomeDevice() {
    const std::lock_guard lock(mutex_);
    if (!buffers_.empty()) return buffers_.begin()->second->device;
    const auto& devices = facilities_.devices;
    const auto free_bytes = [](const auto& device) {
      return device->spec().global_bytes - device->pool().used_bytes();
    };
    return static_cast<int>(std::ranges::max_element(devices, {}, free_bytes) - devices.begin());
  }

  // Finds the job's buffers, and gives its device.
  absl::StatusOr<int> Locate(const Job& job, PerOperand<std::shared_ptr<Buffer>>& buffers) {
    if (job.operands.size() > kMaxOperands)
      return Invalid("operands", "more than {}", kMaxOperands);
    std::optional<int> device = job.device;
    buffers.resize(job.operands.size());
    for (size_t i = 0; i < buffers.size(); ++i) {
      const auto* id = std::get_if<BufferId>(&job.operands[i].memory);
      if (id == nullptr) continue;
      const std::string field = fmt::format("operands[{}]", i);
      KILN_ASSIGN_OR_RETURN(buffers[i], Find(*id, field));
      if (device && *device != buffers[i]->device) {
        return Invalid(field, "its buffer is on device {}, and the job is on device {}",
                       buffers[i]->device, *device);
      }
      device = buffers[i]->device;
    }
    return facilities_.ChooseDevice(device);
  }

  // Adds the job to the timeline, and says whether it is resolved.
  absl::StatusOr<bool> Enter(const std::shared_ptr<JobOperation>& operation) {
    KILN_RETURN_IF_ERROR(facilities_.Health());
    KILN_RETURN_IF_ERROR(operation->Admit());
    PerOperand<std::shared_ptr<Buffer>> buffers;
    KILN_ASSIGN_OR_RETURN(const int device, Locate(operation->job(), buffers));
    KILN_RETURN_IF_ERROR(
        operation->Bind(std::move(buffers), *facilities_.stations[device], device));
    KILN_ASSIGN_OR_RETURN(const bool resolved, operation->TryResolve(facilities_.plans));
    KILN_RETURN_IF_ERROR(timeline_->Add(operation, operation->BufferUses()));
    return resolved;
  }

  absl::Status Enter(const std::shared_ptr<CopyOperation>& operation, BufferId id, int64_t offset) {
    KILN_RETURN_IF_ERROR(facilities_.Health());
    KILN_RETURN_IF_ERROR(operation->Admit());
    KILN_ASSIGN_OR_RETURN(const auto buffer, Find(id, "buffer"));
    KILN_RETURN_IF_ERROR(operation->Bind(buffer, offset, *facilities_.stations[buffer->device]));
    return timeline_->Add(operation, std::array{operation->Use()});
  }

  void Copy(BufferId id, int64_t offset, const std::shared_ptr<CopyOperation>& operation) {
    absl::Status entered = Enter(operation, id, offset);
    entered.ok() ? operation->Release() : operation->Refuse(std::move(entered));
  }

  Facilities& facilities_;
  // Holds the tenant, whose quotas the members below lease.
  const std::shared_ptr<Timeline> timeline_;
  Quota::Lease place_;
  std::mutex mutex_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<Buffer>> buffers_;
  absl::flat_hash_map<std::shared_ptr<Plan>, RetainedPlan> plans_;
  uint64_t last_buffer_ = 0;
};

}  // namespace

std::shared_ptr<Session> MakeSession(Facilities& facilities, std::shared_ptr<Tenant> tenant,
                                     Quota::Lease place) {
  return std::make_shared<EngineSession>(facilities, std::move(tenant), std::move(place));
}

}  // namespace kiln::schedule
