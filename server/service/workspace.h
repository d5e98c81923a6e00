// A session as the transports see it: the engine's session, and the shared memory attached to it.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>

#include "kiln/v1/kiln.pb.h"
#include "server/service/backend.h"

namespace kiln::service {

// Thread-safe.
class Workspace {
 public:
  // Without a token it is transient, and holds nothing between requests.
  Workspace(Backend& backend, std::string tenant, std::shared_ptr<schedule::Session> session,
            std::string token = {});

  const std::string& tenant() const { return tenant_; }
  const std::string& token() const { return token_; }
  schedule::Session& session() { return *session_; }

  // Whether Start takes such a request. Those never block, so a ring may carry them.
  static bool Queues(const v1::Request& request);
  // `inline_regions` is the memory for a job's regions, or the one for a transfer's data. Calls
  // `done` as the engine does.
  void Start(const v1::Request& request, std::span<const schedule::HostMemory> inline_regions,
             schedule::Done done);
  // Notes a request that never reached the engine, so that its dependants fail.
  void NoteRefusal(uint64_t id);

  absl::StatusOr<uint64_t> AttachRegion(int memfd);
  absl::Status DetachRegion(uint64_t id);

 private:
  using Regions = std::span<const schedule::HostMemory>;

  // These move from `done` if they succeed.
  absl::Status Dispatch(const v1::Request& request, Regions regions, schedule::Done& done);
  absl::Status StartJob(const v1::Request& request, Regions regions, schedule::Done& done);
  absl::Status StartTransfer(const v1::Request& request, Regions regions, schedule::Done& done);

  absl::StatusOr<schedule::Ordering> OrderingOf(const v1::Request& request);
  absl::StatusOr<schedule::HostMemory> HostMemoryOf(const v1::Memory& memory, Regions regions);

  Backend& backend_;
  const std::string tenant_;
  const std::string token_;
  const std::shared_ptr<schedule::Session> session_;
  std::mutex mutex_;
  absl::flat_hash_map<uint64_t, schedule::HostMemory> shared_;
  uint64_t last_region_ = 0;
  std::set<uint64_t> refused_;
};

}  // namespace kiln::service
