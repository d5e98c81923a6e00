#include "server/service/grpc_service.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <deque>

#include "kernels/core/status.h"
#include "proto/local/socket.h"
#include "server/service/call_reader.h"
#include "server/service/conversation.h"

namespace kiln::service {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::MethodDescriptor;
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

// A shorthand's messages are fields of Request and Response, those of Execute aside.
const FieldDescriptor* FieldOfType(const Descriptor& parent, const Descriptor* type) {
  for (int i = 0; i < parent.field_count(); ++i) {
    if (parent.field(i)->message_type() == type) return parent.field(i);
  }
  return nullptr;
}

absl::Status ReadShorthand(const MethodDescriptor& method, RawStream& stream, v1::Request& request,
                           std::string& data) {
  v1::ExecuteRequest execute;
  const FieldDescriptor* field = FieldOfType(*v1::Request::descriptor(), method.input_type());
  auto* message = field ? v1::Request::GetReflection()->MutableMessage(&request, field) : &execute;
  grpc::ByteBuffer buffer;
  grpc::Slice bytes;
  if (!stream.Read(&buffer) || !buffer.DumpToSingleSlice(&bytes).ok() ||
      !wire::Parse({reinterpret_cast<const char*>(bytes.begin()), bytes.size()}, *message)) {
    return Invalid("request", "is malformed");
  }
  if (field) return absl::OkStatus();

  auto room = static_cast<int64_t>(local::kMaxMessageBytes);
  for (const v1::InlineRegion& region : execute.job().regions()) {
    if (!region.output() || region.bytes() <= 0 || (room -= region.bytes()) >= 0) continue;
    return Invalid("regions", "Execute returns {} bytes at most; Stream has no such limit",
                   local::kMaxMessageBytes);
  }
  request.mutable_job()->Swap(execute.mutable_job());
  data.swap(*execute.mutable_data());
  return absl::OkStatus();
}

// Every method is served as a stream of raw messages. So a caller is identified before anything of
// its is read, parsing is bounded, and bulk data need not be copied into strings.
class Service final : public grpc::Service {
 public:
  Service(Backend& backend, UserOfDescriptor user_of, bool tcp_may_be_anonymous)
      : backend_(backend),
        user_of_(std::move(user_of)),
        tcp_may_be_anonymous_(tcp_may_be_anonymous) {
    const auto& service = *v1::Request::descriptor()->file()->service(0);
    for (int i = 0; i < service.method_count(); ++i) {
      const MethodDescriptor* method = service.method(i);
      paths_.push_back(fmt::format("/{}/{}", service.full_name(), method->name()));
      AddMethod(new grpc::internal::RpcServiceMethod(paths_.back().c_str(),
                                                     grpc::internal::RpcMethod::BIDI_STREAMING,
                                                     new Handler(*this, *method)));
    }
  }

 private:
  struct Handler final : grpc::internal::MethodHandler {
    Handler(Service& service, const MethodDescriptor& method) : service(service), method(method) {}

    void RunHandler(const HandlerParameter& parameter) override {
      const auto serve = [&](Service* self, ServerContext* context, RawStream* stream) {
        return ToGrpc(method.client_streaming()
                          ? self->Converse(*context, CallReader(*parameter.call), *stream)
                          : self->Ask(method, *context, *stream));
      };
      grpc::internal::BidiStreamingHandler<Service, grpc::ByteBuffer, grpc::ByteBuffer>(serve,
                                                                                        &service)
          .RunHandler(parameter);
    }

    Service& service;
    const MethodDescriptor& method;
  };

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

  absl::Status Converse(ServerContext& context, CallReader reader, RawStream& stream) {
    CallPeer peer(context, [&](auto& response, auto& data, auto& owner) {
      return stream.Write(wire::Encode(response, data, owner));
    });
    KILN_ASSIGN_OR_RETURN(const auto conversation, Open(context, peer));
    absl::Status status;
    v1::Request request;
    wire::Decoder decoder;
    wire::Payload data;
    for (wire::Payload bytes; status.ok() && reader.Read(bytes);) {
      status = decoder.Decode(bytes, request, data) ? conversation->Handle(request, data)
                                                    : Invalid("request", "is malformed");
    }
    conversation->Finish();
    return status;
  }

  // A conversation of one request.
  absl::Status Ask(const MethodDescriptor& method, ServerContext& context, RawStream& stream) {
    const FieldDescriptor* field = FieldOfType(*v1::Response::descriptor(), method.output_type());
    const google::protobuf::Reflection& access = *v1::Response::GetReflection();
    absl::Status result = absl::CancelledError("the client is gone");
    // While it is empty, it stands for any empty message.
    v1::ExecuteResponse collected;
    CallPeer peer(context, [&](const v1::Response& response, const wire::Payload& data, auto&) {
      const v1::Error& error = response.error();
      if (!response.more()) result = {static_cast<absl::StatusCode>(error.code()), error.message()};
      if (response.has_error()) return true;
      if (field) {
        return !access.HasField(response, field) ||
               stream.Write(wire::Encode(access.GetMessage(response, field), {}));
      }
      for (const auto& piece : data) {
        collected.mutable_data()->append(reinterpret_cast<const char*>(piece.data()), piece.size());
      }
      return response.more() || stream.Write(wire::Encode(collected, {}));
    });
    KILN_ASSIGN_OR_RETURN(auto conversation, Open(context, peer));
    v1::Request request;
    std::string data;
    KILN_RETURN_IF_ERROR(ReadShorthand(method, stream, request, data));
    conversation->Handle(request, {wire::BytesOf(data)}).IgnoreError();
    conversation->Finish();
    conversation.reset();
    return result;
  }

  Backend& backend_;
  const UserOfDescriptor user_of_;
  const bool tcp_may_be_anonymous_;
  // gRPC keeps pointers to these.
  std::deque<std::string> paths_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeGrpcService(Backend& backend, UserOfDescriptor user_of,
                                               bool tcp_may_be_anonymous) {
  return std::make_unique<Service>(backend, std::move(user_of), tcp_may_be_anonymous);
}

}  // namespace kiln::service
