#include "server/service/conversation.h"

#include "kernels/core/status.h"
#include "server/service/description.h"
#include "server/service/plans.h"
#include "server/service/reports.h"

namespace kiln::service {
namespace {

constexpr size_t kMaxSlowTasks = 8;

bool IsEmpty(const v1::Request& request) {
  return request.kind_case() == v1::Request::KIND_NOT_SET &&
         v1::Request::GetReflection()->GetUnknownFields(request).empty();
}

absl::Status TooMuchData() { return Invalid("data", "is longer than the request declares"); }

}  // namespace

absl::Status Admit(Backend& backend, Principal& principal, const v1::Request& request) {
  // To give something back is always allowed.
  if (request.has_free() || request.has_cancel() || request.has_release_plan() ||
      request.has_detach_region() || request.has_authenticate()) {
    return absl::OkStatus();
  }
  KILN_RETURN_IF_ERROR(principal.Admit());
  const Health health = backend.health;
  if (health == Health::kDeviceLost) return Draining();
  const bool collects_results = request.has_download() || request.has_ping();
  return health == Health::kDraining && !collects_results ? Draining() : absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Conversation>> Conversation::Open(
    Backend& backend, std::shared_ptr<Principal> principal, Peer& peer, Attach attach) {
  KILN_ASSIGN_OR_RETURN(auto claim, backend.streams.Take(principal->identity().tenant, 1));
  std::unique_ptr<Conversation> conversation(new Conversation(backend, std::move(principal), peer));
  conversation->claim_ = std::move(claim);
  conversation->attach_ = std::move(attach);
  return conversation;
}

Conversation::Conversation(Backend& backend, std::shared_ptr<Principal> principal, Peer& peer)
    : backend_(backend),
      principal_(std::move(principal)),
      outbox_(std::make_shared<Outbox>(backend, peer)) {
  const std::string& tenant = principal_->identity().tenant;
  workspace_ =
      std::make_shared<Workspace>(backend, tenant, backend.engine().OpenTransientSession(tenant));
}

Conversation::~Conversation() {
  outbox_->Close();
  AbandonPartial();
  for (SlowTask& task : slow_tasks_) task.cancelled = true;
  for (const SlowTask& task : slow_tasks_) task.finished.wait();
}

absl::Status Conversation::Handle(v1::Request& request, const wire::Payload& data) {
  absl::Status status;
  if (IsEmpty(request) && (partial_ || discarding_)) {
    if (partial_) Continue(data);
  } else {
    AbandonPartial();
    discarding_ = false;
    outbox_->Expect();
    status = Begin(request, data);
    if (!status.ok()) Refuse(request.id(), status);
  }
  if (partial_) return absl::OkStatus();
  outbox_->Flush();
  if (absl::IsUnauthenticated(status) && !request.has_authenticate()) return status;
  return outbox_->AwaitRoom() ? absl::OkStatus() : absl::CancelledError("the client is gone");
}

void Conversation::Finish() {
  if (partial_) {
    AbandonPartial();
    outbox_->Flush();
  }
  outbox_->AwaitEmpty();
}

void Conversation::Refuse(uint64_t id, const absl::Status& status) {
  workspace_->NoteRefusal(id);
  outbox_->Post(Reply(id, status));
  partial_.reset();
  discarding_ = true;
}

void Conversation::AbandonPartial() {
  if (!partial_) return;
  Refuse(partial_->request.id(), Invalid("data", "is {} bytes shorter than the request declares",
                                         partial_->data.input.missing()));
}

absl::Status Conversation::Begin(v1::Request& request, const wire::Payload& data) {
  KILN_RETURN_IF_ERROR(Admit(backend_, *principal_, request));
  for (SlowTask& task : slow_tasks_) {
    if (request.has_cancel() && request.cancel().id() == task.id) task.cancelled = true;
  }
  if (Workspace::Queues(request)) return BeginOperation(request, data);
  if (request.has_tune() || request.describe().bake()) return BeginSlowTask(request);
  Reply reply(request.id());
  KILN_RETURN_IF_ERROR(Answer(request, reply.response));
  outbox_->Post(std::move(reply));
  return absl::OkStatus();
}

absl::Status Conversation::BeginOperation(v1::Request& request, const wire::Payload& data) {
  KILN_ASSIGN_OR_RETURN(InlineData memory, AllocateInline(backend_, workspace_->tenant(), request));
  if (!memory.input.Write(data)) return TooMuchData();
  if (memory.input.missing() > 0) {
    partial_ = Partial{std::move(request), std::move(memory)};
  } else {
    Start(request, std::move(memory));
  }
  return absl::OkStatus();
}

void Conversation::Continue(const wire::Payload& data) {
  if (!partial_->data.input.Write(data)) return Refuse(partial_->request.id(), TooMuchData());
  if (partial_->data.input.missing() > 0) return;
  Start(partial_->request, std::move(partial_->data));
  partial_.reset();
}

void Conversation::Start(const v1::Request& request, InlineData data) {
  has_started_operations_ = true;
  Reply reply(request.id());
  reply.data = std::move(data.output);
  reply.owner = std::move(data.owner);
  reply.bytes = data.bytes;
  outbox_->Charge(data.bytes);
  workspace_->Start(
      request, data.regions,
      [outbox = outbox_, reply = std::move(reply)](const absl::Status& status) mutable {
        reply.SetStatus(status);
        outbox->Post(std::move(reply));
      });
}

// Compiling and tuning get a thread, so that the stream's jobs go on meanwhile.
absl::Status Conversation::BeginSlowTask(v1::Request& request) {
  if (request.has_tune())
    KILN_RETURN_IF_ERROR(auth::RequireAdmin(principal_->identity(), "tuning"));
  slow_tasks_.remove_if([](const SlowTask& task) {
    return task.finished.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (slow_tasks_.size() == kMaxSlowTasks) {
    slow_tasks_.front().finished.wait();
    slow_tasks_.pop_front();
  }
  std::list<SlowTask> started(1);
  SlowTask& task = started.front();
  task.id = request.id();
  task.finished = std::async(std::launch::async, [this, &task, workspace = workspace_,
                                                  request = std::move(request)]() mutable {
    Reply reply(task.id);
    reply.SetStatus(RunSlowTask(request, workspace->session(), task, reply.response));
    workspace.reset();
    outbox_->Post(std::move(reply));
  });
  slow_tasks_.splice(slow_tasks_.end(), started);
  return absl::OkStatus();
}

absl::Status Conversation::RunSlowTask(const v1::Request& request, schedule::Session& session,
                                       const SlowTask& task, v1::Response& response) {
  if (request.has_describe()) {
    return Describe(backend_.engine(), session, request.describe(),
                    *response.mutable_description());
  }
  KILN_ASSIGN_OR_RETURN(const auto job, ReadJob(backend_.engine(), request.tune().job()));
  return session.Tune(job, [&](const TuningStep& timing) {
    Reply step(task.id);
    step.response.set_more(true);
    ToWire(timing, *step.response.mutable_timing());
    outbox_->Post(std::move(step));
    return !task.cancelled && backend_.health != Health::kDraining;
  });
}

absl::Status Conversation::Answer(const v1::Request& request, v1::Response& response) {
  switch (request.kind_case()) {
    case v1::Request::kAuthenticate:
      return principal_->ReplaceToken(request.authenticate().token());
    case v1::Request::kOpenSession:
      return OpenSession(request.open_session(), *response.mutable_session());
    case v1::Request::kDescribe:
      return Describe(backend_.engine(), workspace_->session(), request.describe(),
                      *response.mutable_description());
    case v1::Request::kListDevices:
      ListDevices(backend_.engine(), *response.mutable_devices());
      return absl::OkStatus();
    case v1::Request::kStatus:
      return ReportStatus(backend_, principal_->identity(), *response.mutable_status());
    case v1::Request::kClearCache:
      KILN_RETURN_IF_ERROR(auth::RequireAdmin(principal_->identity(), "clearing the cache"));
      backend_.engine().ClearCache(request.clear_cache().tuning());
      return absl::OkStatus();
    case v1::Request::KIND_NOT_SET:
      return IsEmpty(request) ? Invalid("kind", "is missing, and no request awaits data")
                              : absl::UnimplementedError("kind: this daemon does not know it");
    default:
      return AnswerInSession(request, response);
  }
}

absl::Status Conversation::AnswerInSession(const v1::Request& request, v1::Response& response) {
  if (workspace_->token().empty()) {
    return absl::FailedPreconditionError("this request needs a session: send open_session first");
  }
  schedule::Session& session = workspace_->session();
  if (request.has_allocate()) {
    const v1::Allocate& allocate = request.allocate();
    const auto device = allocate.has_device() ? std::optional(allocate.device()) : std::nullopt;
    KILN_ASSIGN_OR_RETURN(const auto buffer, session.Allocate(allocate.bytes(), device));
    response.set_buffer(buffer.value);
    return absl::OkStatus();
  }
  if (request.has_create_plan()) {
    KILN_ASSIGN_OR_RETURN(auto named, AddPlan(backend_.engine(), request.create_plan().problem()));
    response.set_plan_id(named.id);
    return session.RetainPlan(std::move(named.plan));
  }
  if (request.has_release_plan()) {
    KILN_ASSIGN_OR_RETURN(auto plan, FindPlan(backend_.engine(), request.release_plan().plan_id()));
    return session.ReleasePlan(plan);
  }
  if (request.has_detach_region()) {
    return workspace_->DetachRegion(request.detach_region().shared_region());
  }
  if (attach_) return attach_(request, workspace_, response);
  return absl::FailedPreconditionError("only a local connection can attach memory");
}

absl::Status Conversation::OpenSession(const v1::OpenSession& request, v1::Session& session) {
  if (!workspace_->token().empty() || has_started_operations_) {
    return absl::FailedPreconditionError("open_session: it must come once, and before any job");
  }
  const std::string& tenant = principal_->identity().tenant;
  KILN_ASSIGN_OR_RETURN(workspace_, request.join().empty()
                                        ? backend_.OpenSession(tenant)
                                        : backend_.JoinSession(tenant, request.join()));
  session.set_token(workspace_->token());
  return absl::OkStatus();
}

}  // namespace kiln::service
