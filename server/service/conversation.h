// One stream of requests, whichever transport carries it.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <future>
#include <list>
#include <memory>
#include <optional>

#include "server/service/inline_data.h"
#include "server/service/outbox.h"
#include "server/service/workspace.h"

namespace kiln::service {

// Whether a request may start now. It must already be counted in Backend::unanswered.
absl::Status Admit(Backend& backend, Principal& principal, const v1::Request& request);

// For the thread that reads the stream.
class Conversation {
 public:
  // Serves the requests that bring descriptors.
  using Attach = std::function<absl::Status(const v1::Request&, const std::shared_ptr<Workspace>&,
                                            v1::Response&)>;

  static absl::StatusOr<std::unique_ptr<Conversation>> Open(Backend& backend,
                                                            std::shared_ptr<Principal> principal,
                                                            Peer& peer, Attach attach = {});
  // Drops the responses that are not sent yet. The peer's Send must not block from now on.
  ~Conversation();

  // Blocks while too much is in flight. A failure ends the stream. It may move from `request`.
  absl::Status Handle(v1::Request& request, const wire::Payload& data);
  // After the last request: waits until all are answered, or the peer is gone.
  void Finish();

 private:
  // A request whose data is still arriving.
  struct Partial {
    v1::Request request;
    InlineData data;
  };
  struct SlowTask {
    uint64_t id = 0;
    std::atomic<bool> cancelled = false;
    std::future<void> finished;
  };

  Conversation(Backend& backend, std::shared_ptr<Principal> principal, Peer& peer);

  // These post a reply, now or later, unless they fail.
  absl::Status Begin(v1::Request& request, const wire::Payload& data);
  absl::Status BeginOperation(v1::Request& request, const wire::Payload& data);
  absl::Status BeginSlowTask(v1::Request& request);

  absl::Status Answer(const v1::Request& request, v1::Response& response);
  absl::Status AnswerInSession(const v1::Request& request, v1::Response& response);
  absl::Status OpenSession(const v1::OpenSession& request, v1::Session& session);
  absl::Status RunSlowTask(const v1::Request& request, schedule::Session& session,
                           const SlowTask& task, v1::Response& response);
  void Continue(const wire::Payload& data);
  void Start(const v1::Request& request, InlineData data);
  void Refuse(uint64_t id, const absl::Status& status);
  void AbandonPartial();

  Backend& backend_;
  const std::shared_ptr<Principal> principal_;
  const std::shared_ptr<Outbox> outbox_;
  Ledger::Claim claim_;
  Attach attach_;
  std::shared_ptr<Workspace> workspace_;
  std::optional<Partial> partial_;
  // The last request was refused, so the rest of its data is dropped.
  bool discarding_ = false;
  bool has_started_operations_ = false;
  std::list<SlowTask> slow_tasks_;
};

}  // namespace kiln::service
