#include "client/cpp/grpc_link.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>
#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <limits>

#include "client/cpp/fork.h"
#include "client/cpp/settings.h"
#include "proto/grpc_setup.h"
#include "proto/local/socket.h"
#include "proto/local/spin.h"

namespace kiln::client {
namespace {

// gRPC's threads and locks do not survive a fork, and a call would wait for them for ever.
void CheckNotInherited() {
  static std::atomic<uint64_t> first_user = 0;
  uint64_t user = 0;
  if (first_user.compare_exchange_strong(user, Generation()) || user == Generation()) return;
  throw Error(Code::kFailedPrecondition,
              "this process was forked after its parent used gRPC, which cannot work here; use the "
              "daemon's Unix socket, or fork before the first call");
}

bool IsLoopback(absl::string_view address) {
  for (const char* scheme : {"ipv4:", "ipv6:", "dns:///"}) absl::ConsumePrefix(&address, scheme);
  const std::vector<std::string> targets = absl::StrSplit(address, ',');
  return std::ranges::all_of(targets, [](const std::string& target) {
    const std::string host = target.substr(0, target.rfind(':'));
    in_addr numeric{};
    return host == "localhost" || host == "[::1]" ||
           (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &numeric) == 1);
  });
}

class GrpcLink final : public Link {
 public:
  GrpcLink(std::shared_ptr<grpc::Channel> channel, const std::string& token, std::string address)
      : Link(std::numeric_limits<size_t>::max()),
        address_(std::move(address)),
        stub_(std::move(channel)) {
    if (!token.empty()) context_.AddMetadata("authorization", "Bearer " + token);
    stream_ = stub_.PrepareCall(&context_, "/kiln.v1.Kiln/Stream", &queue_);
    stream_->StartCall(&started_);
  }

  ~GrpcLink() override {
    context_.TryCancel();
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  // Returns the peer.
  std::string AwaitStart() {
    WaitUntil([&] { return started_ || broken(); });
    if (started_) return context_.peer();
    Failure failure = Ending();
    if (failure.kind == Failure::Kind::kLost) failure.kind = Failure::Kind::kNotStarted;
    throw Failure(failure);
  }

 private:
  Failure Ending() const {
    switch (status_.error_code()) {
      case grpc::UNAUTHENTICATED:
      case grpc::PERMISSION_DENIED:
      case grpc::RESOURCE_EXHAUSTED:
      case grpc::INVALID_ARGUMENT:
      case grpc::UNIMPLEMENTED:
        return Failure::Answer(status_.error_code(), status_.error_message(), false);
      default:
        return {Failure::Kind::kLost, Code::kUnavailable,
                fmt::format("{} kilnd at {}: {}", started_ ? "lost" : "cannot reach", address_,
                            status_.error_message())};
    }
  }

  bool Write(const v1::Request& request, const wire::Payload& data,
             std::span<const int> /*descriptors*/, Exchange& /*exchange*/) override {
    write_ = WriteState::kPending;
    stream_->Write(wire::Encode(request, data), &write_);
    WaitUntil([&] { return write_ != WriteState::kPending; });
    return write_ == WriteState::kDone;
  }

  bool Pump(Clock::time_point deadline) override {
    void* tag = nullptr;
    bool ok = false;
    const auto next = [&](auto until) {
      return queue_.AsyncNext(&tag, &ok, until) == grpc::CompletionQueue::GOT_EVENT;
    };
    const auto at_once = [&] { return next(gpr_inf_past(GPR_CLOCK_MONOTONIC)); };
    if (deadline != kNever) {
      if (!next(std::chrono::system_clock::now() + (deadline - Clock::now()))) return false;
    } else if (!at_once() && !spinner_.Until(at_once)) {
      if (!next(gpr_inf_future(GPR_CLOCK_MONOTONIC))) return false;
    }
    if (tag == &write_) {
      write_ = ok ? WriteState::kDone : WriteState::kFailed;
    } else if (tag == &status_) {
      Break(Ending());
    } else if (ok && (tag == &started_ || DeliverIncoming())) {
      started_ = true;
      stream_->Read(&incoming_, &incoming_);
    } else {
      if (ok) context_.TryCancel();
      stream_->Finish(&status_, &status_);
    }
    return true;
  }

  bool DeliverIncoming() {
    wire::Decoder decoder;
    v1::Response response;
    wire::Payload data;
    if (!decoder.Decode(incoming_, response, data)) return false;
    Deliver(response, data);
    incoming_.Clear();
    return true;
  }

  enum class WriteState : uint8_t { kPending, kDone, kFailed };

  const std::string address_;
  local::Spinner spinner_;
  grpc::GenericStub stub_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  // The addresses of these four are the tags of their operations.
  std::atomic<bool> started_ = false;
  std::atomic<WriteState> write_ = WriteState::kDone;
  grpc::ByteBuffer incoming_;
  grpc::Status status_;
};

grpc::ChannelArguments ArgumentsFor(const ClientOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetMaxReceiveMessageSize(local::kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // gRPC's retries would keep the caller's memory after a write is done.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_TCP_READ_CHUNK_SIZE, wire::kTcpReadBytes);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (!options.tls_server_name.empty()) arguments.SetSslTargetNameOverride(options.tls_server_name);
  return arguments;
}

}  // namespace

std::shared_ptr<grpc::Channel> Dialer::ChannelOf(size_t lane, bool has_token) {
  const bool is_unix = local::SocketPathOf(options_.address).has_value();
  const bool tls = !is_unix && !(options_.tls_ca.empty() && options_.tls_cert.empty());
  if (has_token && !tls && !is_unix && !*options_.insecure && !IsLoopback(options_.address)) {
    throw Error(Code::kFailedPrecondition,
                fmt::format("token: it would travel to {} in the clear; set KILN_TLS_CA, or else "
                            "KILN_INSECURE=1",
                            options_.address));
  }
  const auto read = [&](const std::string& path, const char* option) {
    if (!tls || path.empty() || path == "system") return std::string();
    std::string pem = ReadFile(path, option);
    if (pem.find("-----BEGIN") != std::string::npos) return pem;
    throw Error(Code::kInvalidArgument, fmt::format("{}: {} is not a PEM file", option, path));
  };
  std::vector pems = {read(options_.tls_ca, "tls_ca"), read(options_.tls_key, "tls_key"),
                      read(options_.tls_cert, "tls_cert")};

  const std::lock_guard lock(mutex_);
  if (pems != pems_) channels_.clear();
  pems_ = std::move(pems);
  channels_.resize(std::max(channels_.size(), lane + 1));
  if (!channels_[lane]) {
    wire::SetUpGrpc();
    channels_[lane] =
        grpc::CreateCustomChannel(options_.address,
                                  tls ? grpc::SslCredentials({pems_[0], pems_[1], pems_[2]})
                                      : grpc::InsecureChannelCredentials(),
                                  ArgumentsFor(options_));
  }
  return channels_[lane];
}

Dialer::Call Dialer::Open(const std::string& token, size_t lane) {
  CheckNotInherited();
  const auto link =
      MakeProcessLocal<GrpcLink>(ChannelOf(lane, !token.empty()), token, options_.address);
  return {link, link->AwaitStart()};
}

}  // namespace kiln::client
