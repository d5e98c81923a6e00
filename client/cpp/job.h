// Sends jobs by whichever road suits their memory.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/cpp/host_operands.h"
#include "client/cpp/operation.h"

namespace kiln::client {

// Thread-safe.
class Retention {
 public:
  Retention(Core& core, std::shared_ptr<const WireProblem> problem)
      : core_(core.shared_from_this()), problem_(std::move(problem)) {}
  ~Retention();

  // Makes the plan's id usable in this session.
  void Ensure(const std::shared_ptr<Connection>& session);
  bool IsInherited() const { return core_->IsInherited(); }
  const std::string& id() const { return id_; }

 private:
  const std::shared_ptr<Core> core_;
  const std::shared_ptr<const WireProblem> problem_;
  std::mutex mutex_;
  std::weak_ptr<Connection> session_;
  // Set once, before the plan is handed out.
  std::string id_;
};

struct PlanState {
  std::shared_ptr<Handle> handle;
  std::shared_ptr<const WireProblem> problem;
  std::shared_ptr<Retention> retention;
};

struct JobSpec {
  std::shared_ptr<const WireProblem> problem;
  // Null for a job without a plan.
  std::shared_ptr<Retention> retention;
  std::vector<ArrayRef> operands;
  JobOptions options;
  // It has been lost once, and this is its last chance.
  bool is_repeat = false;
};

std::shared_ptr<Operation> SubmitJob(Core& core, JobSpec job);
void RunJob(Core& core, JobSpec job);
// As one request, whatever its size.
void RunJobDirectly(Core& core, const JobSpec& job);

// Throws Code::kAborted if one of them fails.
void WaitFor(std::span<const Future> dependencies);

}  // namespace kiln::client
