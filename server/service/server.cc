#include "server/service/server.h"

#include <google/protobuf/util/json_util.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <algorithm>
#include <thread>

#include "health.pb.h"
#include "kernels/core/status.h"
#include "proto/convert.h"
#include "proto/grpc_setup.h"
#include "proto/local/socket.h"
#include "server/service/acceptor.h"
#include "server/service/grpc_service.h"
#include "server/service/plans.h"
#include "server/service/tcp.h"

namespace kiln::service {
namespace {

using namespace std::chrono_literals;

constexpr char kServiceName[] = "kiln.v1.Kiln";

void Configure(const Options& options, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(local::kMaxMessageBytes);
  // Bounds the messages that are only partly here. Past it gRPC cancels calls.
  builder.SetResourceQuota(
      grpc::ResourceQuota().Resize(std::max(options.inline_bytes, int64_t{1} << 30)));
  // A small compressed message could otherwise inflate past that limit.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  // With it, two daemons would share a port without a word.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  for (const char* limit : {GRPC_ARG_KEEPALIVE_TIME_MS, GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS}) {
    builder.AddChannelArgument(limit, static_cast<int>(options.keepalive / 1ms));
  }
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_TCP_READ_CHUNK_SIZE, wire::kTcpReadBytes);
  // Spare threads, so that each call need not start one.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 4);
}

}  // namespace

// In the order in which they depend on each other.
struct Server::State {
  void SetHealth(Health health) const {
    const std::lock_guard lock(health_mutex);
    if (backend->health == Health::kDeviceLost) return;
    backend->health = health;
    for (const char* name : {"", kServiceName}) {
      grpc->GetHealthCheckService()->SetServingStatus(name, health == Health::kServing);
    }
  }

  absl::Status Preload(const v1::Job& message) const {
    KILN_ASSIGN_OR_RETURN(schedule::Job job, ReadJob(backend->engine(), message));
    KILN_RETURN_IF_ERROR(preloaded->RetainPlan(job.plan));
    if (job.device) return preloaded->Describe(job, true).status();
    for (job.device = 0; *job.device < std::ssize(backend->engine().devices()); ++*job.device) {
      KILN_RETURN_IF_ERROR(preloaded->Describe(job, true).status());
    }
    return absl::OkStatus();
  }

  mutable std::mutex health_mutex;
  std::vector<std::string> addresses;
  std::unique_ptr<Backend> backend;
  std::shared_ptr<schedule::Session> preloaded;
  std::unique_ptr<Acceptor> acceptor;
  std::unique_ptr<grpc::Service> service;
  std::unique_ptr<grpc::Server> grpc;
};

Server::Server() : state_(std::make_unique<State>()) {}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Options& options,
                                                      schedule::EngineOptions engine_options) {
  wire::SetUpGrpc();
  std::unique_ptr<Server> server(new Server);
  State& state = *server->state_;
  KILN_ASSIGN_OR_RETURN(const TcpPolicy tcp, MakeTcpPolicy(options));
  KILN_ASSIGN_OR_RETURN(auto authenticator, auth::Authenticator::Create(options.auth));
  std::vector<std::unique_ptr<UnixSocket>> sockets;
  for (const std::string& address : options.listen) {
    const auto path = local::SocketPathOf(address);
    if (!path) continue;
    KILN_ASSIGN_OR_RETURN(sockets.emplace_back(), UnixSocket::Listen(*path, options.socket_group));
    state.addresses.push_back(address);
  }

  engine_options.on_device_lost = [&state, report = engine_options.on_device_lost](auto& reason) {
    if (state.grpc) state.SetHealth(Health::kDeviceLost);
    if (report) report(reason);
  };
  KILN_ASSIGN_OR_RETURN(auto engine, schedule::Engine::Create(std::move(engine_options)));
  state.preloaded = engine->OpenTransientSession("preload");
  state.backend = std::make_unique<Backend>(options, std::move(authenticator), std::move(engine));
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  state.acceptor = std::make_unique<Acceptor>(
      *state.backend, std::move(sockets),
      options.pollers > 0 ? options.pollers : std::clamp(cores / 4, 1, 6));
  state.service =
      MakeGrpcService(*state.backend, std::bind_front(&Acceptor::UserOf, state.acceptor.get()),
                      tcp.may_be_anonymous);

  grpc::EnableDefaultHealthCheckService(true);
  google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Configure(options, builder);
  builder.RegisterService(state.service.get());
  const auto credentials = MakeCredentials(options);
  std::vector<int> ports(tcp.addresses.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    builder.AddListeningPort(tcp.addresses[i], credentials, &ports[i]);
  }
  state.grpc = builder.BuildAndStart();
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::string& address = tcp.addresses[i];
    if (ports[i] == 0) {
      return absl::FailedPreconditionError(fmt::format(
          "cannot listen on {}: it is in use, or not an address that this user can bind", address));
    }
    state.addresses.push_back(
        fmt::format("{}:{}", address.substr(0, address.rfind(':')), ports[i]));
  }
  if (!state.grpc) return absl::InternalError("gRPC did not start");
  state.SetHealth(Health::kStarting);
  state.acceptor->Start(std::bind_front(grpc::AddInsecureChannelFromFd, state.grpc.get()));
  return server;
}

Server::~Server() {
  if (state_->acceptor) state_->acceptor->StopListening();
  if (state_->grpc) state_->grpc->Shutdown(std::chrono::system_clock::now() + 50ms);
}

schedule::Engine& Server::engine() { return state_->backend->engine(); }
const std::vector<std::string>& Server::addresses() const { return state_->addresses; }

absl::Status Server::Preload(const Problem& problem, int64_t batch) {
  v1::Job job;
  wire::ToWire(problem, *job.mutable_problem());
  job.set_batch(batch);
  return state_->Preload(job);
}

absl::Status Server::PreloadJson(const std::string& job) {
  v1::Job message;
  const auto parsed = google::protobuf::util::JsonStringToMessage(job, &message);
  return parsed.ok() ? state_->Preload(message) : Invalid("job", "{}", parsed.message().ToString());
}

void Server::SetReady() { state_->SetHealth(Health::kServing); }
bool Server::IsServing() const { return state_->backend->health == Health::kServing; }

bool Server::Drain(std::chrono::milliseconds time) {
  // The sockets stay open meanwhile, so that probes and clients are told why they are refused.
  state_->SetHealth(Health::kDraining);
  const auto end = std::chrono::steady_clock::now() + time;
  while (state_->backend->unanswered > 0) {
    if (std::chrono::steady_clock::now() >= end) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

}  // namespace kiln::service
