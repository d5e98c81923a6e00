#include "server/service/local_connection.h"

#include <google/protobuf/arena.h>
#include <sys/socket.h>

#include <array>

#include "kernels/core/status.h"
#include "proto/local/socket.h"
#include "server/service/conversation.h"

namespace kiln::service {
namespace {

// It lasts until the last of its requests is complete.
struct Ring {
  Ring(Backend& backend, local::Mapping memory, local::MayHold may_hold)
      : backend(backend),
        mapping(std::move(memory)),
        server(*reinterpret_cast<local::RingMemory*>(mapping.bytes().data()), std::move(may_hold)) {
  }

  void Complete(uint64_t id, const absl::Status& status) {
    server.Complete({.id = id,
                     .code = static_cast<uint8_t>(status.code()),
                     .draining = !status.ok() && IsDraining(status),
                     .message = {status.message().data(), status.message().size()}});
    --backend.unanswered;
  }

  Backend& backend;
  local::Mapping mapping;
  local::RingServer server;
};

class LocalConnection final : Peer, local::Poller::Listener {
 public:
  LocalConnection(Backend& backend, local::Poller& poller, int socket)
      : backend_(backend), poller_(poller), socket_(socket) {}

  ~LocalConnection() override {
    if (ring_) poller_.Remove(ring_->server);
    ring_.reset();
    // The ring's part of the session goes first, as the conversation may wait for a compile.
    workspace_.reset();
    shutdown(socket_, SHUT_RDWR);
    conversation_.reset();
  }

  void Serve(uid_t uid) {
    tenant_ = auth::TenantOfUser(uid);
    if (!local::ReceivePreface(socket_) || !local::SendPreface(socket_) || !Receive()) return;
    if (const absl::Status status = Open(uid); !status.ok()) {
      Send(Reply(request_.id(), status).response, {}, nullptr);
      return;
    }
    absl::Status status;
    do {
      status = conversation_->Handle(request_, data_);
    } while (status.ok() && Receive());
    if (!status.ok()) conversation_->Finish();
  }

 private:
  // Long messages count as inline data, or many connections with one each could take all memory.
  bool Hold(Ledger::Claim& claim, size_t bytes) {
    claim.reset();
    const auto taken = backend_.inline_bytes.Take(tenant_, static_cast<int64_t>(bytes));
    if (taken.ok()) claim = *taken;
    return taken.ok();
  }

  bool Receive() {
    if (std::exchange(frame_claim_, nullptr)) std::string().swap(frame_);
    const auto may_hold = [this](size_t bytes) { return Hold(frame_claim_, bytes); };
    return local::ReceiveFrame(socket_, frame_, descriptors_, may_hold) &&
           decoder_.Decode({wire::BytesOf(frame_)}, request_, data_);
  }

  absl::Status Open(uid_t uid) {
    auth::Caller caller{.uid = uid};
    if (request_.has_authenticate()) caller.token = request_.authenticate().token();
    KILN_ASSIGN_OR_RETURN(principal_, Principal::Identify(backend_, std::move(caller)));
    tenant_ = principal_->identity().tenant;
    KILN_ASSIGN_OR_RETURN(conversation_,
                          Conversation::Open(backend_, principal_, *this,
                                             std::bind_front(&LocalConnection::Attach, this)));
    return absl::OkStatus();
  }

  absl::Status Attach(const v1::Request& request, const std::shared_ptr<Workspace>& workspace,
                      v1::Response& response) {
    std::vector<local::Descriptor> descriptors = std::move(descriptors_);
    descriptors.resize(local::kMaxDescriptors);
    if (request.has_attach_region()) {
      KILN_ASSIGN_OR_RETURN(const uint64_t region, workspace->AttachRegion(descriptors[0].get()));
      response.set_shared_region(region);
      return absl::OkStatus();
    }
    if (ring_) return absl::FailedPreconditionError("attach_ring: the connection has one");
    local::Mapping mapping;
    if (local::SealedSize(descriptors[0].get()) >= sizeof(local::RingMemory)) {
      mapping = local::Mapping::Shared(descriptors[0].get(), sizeof(local::RingMemory));
    }
    if (!mapping) {
      return Invalid("attach_ring", "needs a sealed memfd of {} bytes", sizeof(local::RingMemory));
    }
    workspace_ = workspace;
    doorbell_ = std::move(descriptors[1]);
    ring_ = std::make_shared<Ring>(backend_, std::move(mapping),
                                   [this](size_t bytes) { return Hold(ring_claim_, bytes); });
    if (poller_.Add(ring_->server, doorbell_.get(), *this)) return absl::OkStatus();
    ring_.reset();
    return Invalid("attach_ring", "needs an eventfd");
  }

  bool Send(const v1::Response& response, const wire::Payload& data,
            const std::shared_ptr<const void>& /*owner*/) override {
    return local::SendFrame(socket_, wire::Head(response, wire::SizeOf(data)), data);
  }

  bool IsGone() override { return local::HasHungUp(socket_); }

  void OnRequest(std::string_view bytes) override {
    // Most requests are parsed without touching the heap.
    alignas(std::max_align_t) thread_local std::array<char, 4096> block;
    google::protobuf::Arena arena(block.data(), block.size());
    v1::Request& request = *google::protobuf::Arena::CreateMessage<v1::Request>(&arena);

    ++backend_.unanswered;
    const absl::Status status = wire::Parse(bytes, request) ? Admit(backend_, *principal_, request)
                                                            : Invalid("request", "is malformed");
    if (status.ok()) {
      workspace_->Start(request, {}, [ring = ring_, id = request.id()](const absl::Status& result) {
        ring->Complete(id, result);
      });
      return;
    }
    workspace_->NoteRefusal(request.id());
    ring_->Complete(request.id(), status);
    if (absl::IsUnauthenticated(status)) OnBroken();
  }

  void OnBroken() override { shutdown(socket_, SHUT_RD); }

  Backend& backend_;
  local::Poller& poller_;
  const int socket_;
  std::string tenant_;
  std::shared_ptr<Principal> principal_;
  std::unique_ptr<Conversation> conversation_;

  std::string frame_;
  Ledger::Claim frame_claim_;
  std::vector<local::Descriptor> descriptors_;
  wire::Decoder decoder_;
  v1::Request request_;
  wire::Payload data_;

  // These are the poller's, once it has the ring.
  std::shared_ptr<Workspace> workspace_;
  std::shared_ptr<Ring> ring_;
  Ledger::Claim ring_claim_;
  local::Descriptor doorbell_;
};

}  // namespace

void ServeLocalConnection(Backend& backend, local::Poller& poller, int socket, uid_t uid) {
  LocalConnection(backend, poller, socket).Serve(uid);
}

}  // namespace kiln::service
