// From the wire's problems and jobs to the engine's.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "kiln/v1/job.pb.h"
#include "server/schedule/engine.h"

namespace kiln::service {

struct NamedPlan {
  std::shared_ptr<schedule::Plan> plan;
  std::string id;
};

absl::StatusOr<NamedPlan> AddPlan(schedule::Engine& engine, const v1::Problem& problem);
absl::StatusOr<std::shared_ptr<schedule::Plan>> FindPlan(schedule::Engine& engine,
                                                         const std::string& id);

// All of a job but its operands' memory.
absl::StatusOr<schedule::Job> ReadJob(schedule::Engine& engine, const v1::Job& message,
                                      std::string* plan_id = nullptr);

}  // namespace kiln::service
