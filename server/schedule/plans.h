// Problems by id, and their executables for each device and class of job.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "kernels/core/binding.h"
#include "kiln/problem.h"
#include "server/cache/single_flight_lru.h"
#include "server/runtime/device.h"

namespace kiln::schedule {

class Plan {
 public:
  Plan(uint64_t serial, Problem problem) : serial_(serial), problem_(std::move(problem)) {}
  // Cheaper than the id as a key, and never used again.
  uint64_t serial() const { return serial_; }
  const Problem& problem() const { return problem_; }

 private:
  uint64_t serial_;
  Problem problem_;
};

// What selects an executable.
struct PlanRequest {
  const Plan& plan;
  int device = 0;
  // As ClassOf gives it. Alignment is worked out here.
  JobClass job_class;
  std::span<const Binding> bindings;
};

// Thread-safe.
class Plans {
 public:
  using Executable = std::shared_ptr<const runtime::Executable>;
  using Devices = std::vector<std::unique_ptr<runtime::Device>>;

  Plans(const Devices& devices, int64_t capacity_bytes);

  std::shared_ptr<Plan> Add(const std::string& id, Problem problem);
  std::shared_ptr<Plan> Find(const std::string& id) { return plans_.Find(id); }

  // Null unless it is baked already. It never blocks.
  Executable FindBaked(const PlanRequest& request);
  // Plans without compiling.
  absl::StatusOr<Recipe> RecipeFor(PlanRequest& request);
  // Compiles what RecipeFor gave for this request.
  absl::StatusOr<Executable> Bake(const PlanRequest& request, Recipe recipe);

  void DropExecutables() { executables_.Clear(); }
  int64_t hits() const { return hits_; }
  int64_t bytes() const { return executables_.charge(); }

 private:
  struct Key {
    uint64_t plan = 0;
    int device = 0;
    JobClass job;

    bool operator==(const Key&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      return Hash::combine(std::move(hash), key.plan, key.device, key.job.batch, key.job.listed,
                           key.job.zero_scalars);
    }
  };

  const Devices& devices_;
  cache::SingleFlightLru<std::string, Plan> plans_;
  cache::SingleFlightLru<Key, const runtime::Executable> executables_;
  std::atomic<uint64_t> serials_ = 0;
  std::atomic<int64_t> hits_ = 0;
};

}  // namespace kiln::schedule
