#include "server/service/workspace.h"

#include <cerrno>
#include <cstring>

#include "kernels/core/status.h"
#include "proto/local/memory.h"
#include "server/service/plans.h"

namespace kiln::service {
namespace {

using schedule::HostMemory;

constexpr int kMaxDependencies = 1024;
constexpr size_t kRememberedRefusals = 65536;
constexpr double kLongestTimeoutSeconds = 1e9;

struct SharedRegion {
  Ledger::Claim claim;
  local::Mapping mapping;
};

}  // namespace

Workspace::Workspace(Backend& backend, std::string tenant,
                     std::shared_ptr<schedule::Session> session, std::string token)
    : backend_(backend),
      tenant_(std::move(tenant)),
      token_(std::move(token)),
      session_(std::move(session)) {}

bool Workspace::Queues(const v1::Request& request) {
  return request.has_job() || request.has_upload() || request.has_download() ||
         request.has_free() || request.has_cancel() || request.has_ping();
}

void Workspace::Start(const v1::Request& request, Regions inline_regions, schedule::Done done) {
  absl::Status status = Dispatch(request, inline_regions, done);
  if (!status.ok()) NoteRefusal(request.id());
  if (done) done(std::move(status));
}

absl::Status Workspace::Dispatch(const v1::Request& request, Regions regions,
                                 schedule::Done& done) {
  switch (request.kind_case()) {
    case v1::Request::kJob:
      return StartJob(request, regions, done);
    case v1::Request::kUpload:
    case v1::Request::kDownload:
      return StartTransfer(request, regions, done);
    case v1::Request::kFree:
      return session_->Free({request.free().buffer()});
    case v1::Request::kCancel:
      session_->Cancel(request.cancel().id());
      return absl::OkStatus();
    case v1::Request::kPing:
      return absl::OkStatus();
    default:
      return Invalid("kind", "a ring cannot carry this request");
  }
}

void Workspace::NoteRefusal(uint64_t id) {
  if (id == 0) return;
  const std::lock_guard lock(mutex_);
  refused_.insert(id);
  if (refused_.size() > kRememberedRefusals) refused_.erase(refused_.begin());
}

absl::StatusOr<schedule::Ordering> Workspace::OrderingOf(const v1::Request& request) {
  if (request.after_size() > kMaxDependencies) {
    return Invalid("after", "has {} entries; the limit is {}", request.after_size(),
                   kMaxDependencies);
  }
  schedule::Ordering ordering{.id = request.id(),
                              .after = {request.after().begin(), request.after().end()}};
  for (const uint64_t id : ordering.after) {
    const std::lock_guard lock(mutex_);
    if (refused_.contains(id)) {
      return absl::AbortedError(fmt::format("after: operation {} failed", id));
    }
  }
  const double seconds = request.timeout_seconds();
  if (!(seconds >= 0)) return Invalid("timeout_seconds", "{} is not a length of time", seconds);
  if (seconds > 0 && seconds < kLongestTimeoutSeconds) {
    ordering.deadline = std::chrono::steady_clock::now() +
                        std::chrono::nanoseconds(static_cast<int64_t>(seconds * 1e9));
  }
  return ordering;
}

absl::StatusOr<HostMemory> Workspace::HostMemoryOf(const v1::Memory& memory, Regions regions) {
  HostMemory host;
  if (memory.has_inline_region()) {
    if (memory.inline_region() >= regions.size()) {
      return Invalid("inline_region", "is {}, but the request has {} regions",
                     memory.inline_region(), regions.size());
    }
    host = regions[memory.inline_region()];
  } else if (memory.has_shared_region()) {
    const std::lock_guard lock(mutex_);
    const auto region = shared_.find(memory.shared_region());
    if (region == shared_.end()) {
      return absl::NotFoundError(
          fmt::format("shared_region: the session has no region {}", memory.shared_region()));
    }
    host = region->second;
  }
  const auto size = static_cast<int64_t>(host.bytes.size());
  const int64_t begin = memory.begin();
  if (begin < 0 || begin > size || memory.bytes() < 0 || memory.bytes() > size - begin) {
    return Invalid("memory", "{} bytes from byte {} lie outside a region of {}", memory.bytes(),
                   begin, size);
  }
  host.bytes = host.bytes.subspan(begin, memory.has_bytes() ? memory.bytes() : size - begin);
  return host;
}

absl::Status Workspace::StartJob(const v1::Request& request, Regions regions,
                                 schedule::Done& done) {
  KILN_ASSIGN_OR_RETURN(auto ordering, OrderingOf(request));
  KILN_ASSIGN_OR_RETURN(auto job, ReadJob(backend_.engine(), request.job()));
  for (int i = 0; i < request.job().operands_size(); ++i) {
    const v1::Memory& memory = request.job().operands(i).memory();
    if (!memory.has_buffer()) {
      KILN_ASSIGN_OR_RETURN(job.operands[i].memory, HostMemoryOf(memory, regions));
    } else if (memory.begin() != 0 || memory.has_bytes()) {
      return Invalid("memory", "a buffer takes no range; give the operand an offset");
    } else {
      job.operands[i].memory = schedule::BufferId{memory.buffer()};
    }
  }
  session_->Submit(std::move(job), std::move(ordering), std::exchange(done, nullptr));
  return absl::OkStatus();
}

absl::Status Workspace::StartTransfer(const v1::Request& request, Regions regions,
                                      schedule::Done& done) {
  const v1::Transfer& transfer = request.has_upload() ? request.upload() : request.download();
  KILN_ASSIGN_OR_RETURN(auto ordering, OrderingOf(request));
  HostMemory host;
  if (regions.empty()) {
    KILN_ASSIGN_OR_RETURN(host, HostMemoryOf(transfer.host(), {}));
  } else {
    host = regions.front();
  }
  if (transfer.bytes() < 0 || static_cast<size_t>(transfer.bytes()) > host.bytes.size()) {
    return Invalid("bytes", "is {}, but the host memory has {}", transfer.bytes(),
                   host.bytes.size());
  }
  host.bytes = host.bytes.first(transfer.bytes());
  const auto move =
      request.has_upload() ? &schedule::Session::Upload : &schedule::Session::Download;
  (*session_.*move)({transfer.buffer()}, transfer.offset(), std::move(host), std::move(ordering),
                    std::exchange(done, nullptr));
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Workspace::AttachRegion(int memfd) {
  const size_t bytes = local::SealedSize(memfd);
  if (bytes == 0) {
    return Invalid("attach_region",
                   "needs a memfd that is not empty and is sealed with F_SEAL_SHRINK");
  }
  KILN_ASSIGN_OR_RETURN(auto claim, backend_.shared_regions.Take(tenant_, 1));
  const auto region = std::make_shared<SharedRegion>(
      SharedRegion{std::move(claim), local::Mapping::Shared(memfd, bytes)});
  if (!region->mapping) {
    return Invalid("attach_region", "cannot map {} bytes: {}", bytes, std::strerror(errno));
  }
  KILN_ASSIGN_OR_RETURN(auto pinned, session_->Pin({region->mapping.bytes(), region}));
  const std::lock_guard lock(mutex_);
  shared_[++last_region_] = {region->mapping.bytes(), std::move(pinned)};
  return last_region_;
}

absl::Status Workspace::DetachRegion(uint64_t id) {
  std::unique_lock lock(mutex_);
  const auto region = shared_.extract(id);
  lock.unlock();
  if (!region.empty()) return absl::OkStatus();
  return absl::NotFoundError(fmt::format("shared_region: the session has no region {}", id));
}

}  // namespace kiln::service
