#include "server/service/plans.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include "kernels/core/limits.h"
#include "kernels/core/status.h"
#include "proto/convert.h"

namespace kiln::service {
namespace {

constexpr size_t kRecentIds = 64;
constexpr size_t kLongestRecentProblem = 256;

std::string IdOf(const Problem& problem) {
  v1::Problem canonical;
  wire::ToWire(problem, canonical);
  const std::string bytes = canonical.SerializeAsString();
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

absl::Status CheckCount(std::string_view field, int64_t count, int64_t limit) {
  if (count <= limit) return absl::OkStatus();
  return Invalid(field, "has {} entries; the limit is {}", count, limit);
}

}  // namespace

absl::StatusOr<NamedPlan> AddPlan(schedule::Engine& engine, const v1::Problem& problem) {
  // Jobs that carry their problem tend to repeat it, and naming it takes microseconds.
  thread_local absl::flat_hash_map<std::string, std::string> recent_ids;
  std::string bytes = problem.SerializeAsString();
  if (const auto known = recent_ids.find(bytes); known != recent_ids.end()) {
    if (auto plan = engine.FindPlan(known->second))
      return NamedPlan{std::move(plan), known->second};
  }
  KILN_ASSIGN_OR_RETURN(Problem parsed, wire::FromWire(problem));
  std::string id = IdOf(parsed);
  if (recent_ids.size() == kRecentIds) recent_ids.clear();
  if (bytes.size() <= kLongestRecentProblem) recent_ids.emplace(std::move(bytes), id);
  return NamedPlan{engine.AddPlan(id, std::move(parsed)), std::move(id)};
}

absl::StatusOr<std::shared_ptr<schedule::Plan>> FindPlan(schedule::Engine& engine,
                                                         const std::string& id) {
  if (auto plan = engine.FindPlan(id)) return plan;
  return absl::NotFoundError("plan_id: there is no such plan; send the problem itself");
}

absl::StatusOr<schedule::Job> ReadJob(schedule::Engine& engine, const v1::Job& message,
                                      std::string* plan_id) {
  KILN_RETURN_IF_ERROR(CheckCount("operands", message.operands_size(), kMaxOperands));
  KILN_RETURN_IF_ERROR(CheckCount("scalars", message.scalars_size(), kMaxScalars));
  schedule::Job job{.batch = message.has_batch() ? message.batch() : 1};
  if (message.has_plan_id()) {
    KILN_ASSIGN_OR_RETURN(job.plan, FindPlan(engine, message.plan_id()));
    if (plan_id != nullptr) *plan_id = message.plan_id();
  } else {
    KILN_ASSIGN_OR_RETURN(NamedPlan named, AddPlan(engine, message.problem()));
    job.plan = std::move(named.plan);
    if (plan_id != nullptr) *plan_id = std::move(named.id);
  }
  if (message.has_device()) job.device = message.device();
  for (const v1::Complex& scalar : message.scalars()) {
    job.scalars.emplace_back(scalar.real(), scalar.imag());
  }
  job.operands.reserve(message.operands_size());
  for (const v1::Operand& operand : message.operands()) {
    KILN_RETURN_IF_ERROR(CheckCount("offsets", operand.offsets_size(), kMaxListedOffsets));
    job.operands.push_back({.memory = schedule::HostMemory{},
                            .offset = operand.offset(),
                            .offsets = {operand.offsets().begin(), operand.offsets().end()}});
  }
  return job;
}

}  // namespace kiln::service
