#include "server/service/grpc_service.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "kernels/core/status.h"
#include "kiln/v1/kiln.grpc.pb.h"
#include "proto/local/socket.h"
#include "server/service/conversation.h"

namespace kiln::service {
namespace {

using grpc::ServerContext;
using RawStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

grpc::Status ToGrpc(const absl::Status& status) {
  // Clients refuse long trailers, which a compiler's log can be.
  constexpr size_t kMaxMessage = 2000;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxMessage))};
}

class CallPeer : public Peer {
 public:
  using Sender = std::function<bool(const v1::Response&, const wire::Payload&,
                                    const std::shared_ptr<const void>&)>;
  CallPeer(ServerContext& context, Sender send) : context_(context), send_(std::move(send)) {}

  bool Send(const v1::Response& response, const wire::Payload& data,
            const std::shared_ptr<const void>& owner) override {
    return send_(response, data, owner);
  }
  bool IsGone() override { return context_.IsCancelled(); }

 private:
  ServerContext& context_;
  Sender send_;
};

class Service final : public v1::Kiln::Service {
 public:
  Service(Backend& backend, UserOfDescriptor user_of, bool tcp_may_be_anonymous)
      : backend_(backend),
        user_of_(std::move(user_of)),
        tcp_may_be_anonymous_(tcp_may_be_anonymous) {
    // Stream takes raw messages, so that their data need not be copied into strings.
    const int index =
        v1::Request::descriptor()->file()->service(0)->FindMethodByName("Stream")->index();
    MarkMethodStreamed(
        index,
        new grpc::internal::BidiStreamingHandler<Service, grpc::ByteBuffer, grpc::ByteBuffer>(
            [](Service* service, ServerContext* context, RawStream* stream) {
              return ToGrpc(service->Converse(*context, *stream));
            },
            this));
  }

  grpc::Status Execute(ServerContext* context, const v1::ExecuteRequest* in,
                       v1::ExecuteResponse* out) override {
    auto room = static_cast<int64_t>(local::kMaxMessageBytes);
    for (const v1::InlineRegion& region : in->job().regions()) {
      if (!region.output() || region.bytes() <= 0 || (room -= region.bytes()) >= 0) continue;
      return ToGrpc(Invalid("regions", "Execute returns {} bytes at most; Stream has no such limit",
                            local::kMaxMessageBytes));
    }
    v1::Request request;
    *request.mutable_job() = in->job();
    return Ask(
        *context, request, {wire::BytesOf(in->data())}, [&](auto&, const wire::Payload& data) {
          for (const auto& piece : data) {
            out->mutable_data()->append(reinterpret_cast<const char*>(piece.data()), piece.size());
          }
        });
  }

  grpc::Status Describe(ServerContext* context, const v1::DescribeRequest* in,
                        v1::Description* out) override {
    v1::Request request;
    *request.mutable_describe() = *in;
    return Ask(*context, request, {},
               [&](auto& response, auto&) { *out = response.description(); });
  }

  grpc::Status ListDevices(ServerContext* context, const v1::ListDevicesRequest* in,
                           v1::DeviceList* out) override {
    v1::Request request;
    *request.mutable_list_devices() = *in;
    return Ask(*context, request, {}, [&](auto& response, auto&) { *out = response.devices(); });
  }

  grpc::Status GetStatus(ServerContext* context, const v1::StatusRequest* in,
                         v1::DaemonStatus* out) override {
    v1::Request request;
    *request.mutable_status() = *in;
    return Ask(*context, request, {}, [&](auto& response, auto&) { *out = response.status(); });
  }

  grpc::Status Tune(ServerContext* context, const v1::TuneRequest* in,
                    grpc::ServerWriter<v1::VariantTiming>* out) override {
    v1::Request request;
    *request.mutable_tune() = *in;
    return Ask(*context, request, {}, [&](auto& response, auto&) {
      if (response.has_timing()) out->Write(response.timing());
    });
  }

  grpc::Status ClearCache(ServerContext* context, const v1::ClearCacheRequest* in,
                          v1::ClearCacheResponse* /*out*/) override {
    v1::Request request;
    *request.mutable_clear_cache() = *in;
    return Ask(*context, request, {}, [](auto&, auto&) {});
  }

 private:
  absl::StatusOr<auth::Caller> CallerOf(const ServerContext& context) const {
    auth::Caller caller;
    const auto& metadata = context.client_metadata();
    if (const auto header = metadata.find("authorization"); header != metadata.end()) {
      constexpr absl::string_view kScheme = "Bearer ";
      const absl::string_view value(header->second.data(), header->second.size());
      if (!absl::StartsWithIgnoreCase(value, kScheme)) {
        return absl::UnauthenticatedError("authorization: must be \"Bearer TOKEN\"");
      }
      caller.token.emplace(value.substr(kScheme.size()));
    }
    const std::string peer = context.peer();
    absl::string_view number = peer;
    if (int descriptor = 0;
        absl::ConsumePrefix(&number, "fd:") && absl::SimpleAtoi(number, &descriptor)) {
      caller.uid = user_of_(descriptor);
      return caller;
    }
    caller.may_be_anonymous = tcp_may_be_anonymous_;
    if (const auto tls = context.auth_context()) {
      for (const char* property : {"x509_common_name", "x509_subject_alternative_name"}) {
        const auto names = tls->FindPropertyValues(property);
        if (caller.certificate || names.empty() || names[0].empty()) continue;
        caller.certificate.emplace(names[0].data(), names[0].size());
      }
    }
    return caller;
  }

  absl::StatusOr<std::unique_ptr<Conversation>> Open(const ServerContext& context, Peer& peer) {
    KILN_ASSIGN_OR_RETURN(auto caller, CallerOf(context));
    KILN_ASSIGN_OR_RETURN(auto principal, Principal::Identify(backend_, std::move(caller)));
    return Conversation::Open(backend_, std::move(principal), peer);
  }

  absl::Status Converse(ServerContext& context, RawStream& stream) {
    CallPeer peer(context, [&](auto& response, auto& data, auto& owner) {
      return stream.Write(wire::Encode(response, data, owner));
    });
    KILN_ASSIGN_OR_RETURN(const auto conversation, Open(context, peer));
    absl::Status status;
    v1::Request request;
    for (grpc::ByteBuffer buffer; status.ok() && stream.Read(&buffer); buffer.Clear()) {
      wire::Decoder decoder;
      wire::Payload data;
      status = decoder.Decode(buffer, request, data) ? conversation->Handle(request, data)
                                                     : Invalid("request", "is malformed");
    }
    conversation->Finish();
    return status;
  }

  // A conversation of one request.
  grpc::Status Ask(ServerContext& context, v1::Request& request, const wire::Payload& data,
                   const std::function<void(const v1::Response&, const wire::Payload&)>& receive) {
    absl::Status result = absl::CancelledError("the client is gone");
    CallPeer peer(context, [&](const v1::Response& response, auto& output, auto&) {
      if (!response.has_error()) receive(response, output);
      if (!response.more()) {
        result = {static_cast<absl::StatusCode>(response.error().code()),
                  response.error().message()};
      }
      return true;
    });
    {
      const auto conversation = Open(context, peer);
      if (!conversation.ok()) return ToGrpc(conversation.status());
      (*conversation)->Handle(request, data).IgnoreError();
      (*conversation)->Finish();
    }
    return ToGrpc(result);
  }

  Backend& backend_;
  const UserOfDescriptor user_of_;
  const bool tcp_may_be_anonymous_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeGrpcService(Backend& backend, UserOfDescriptor user_of,
                                               bool tcp_may_be_anonymous) {
  return std::make_unique<Service>(backend, std::move(user_of), tcp_may_be_anonymous);
}

}  // namespace kiln::service
