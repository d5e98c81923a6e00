// Clients that stop reading, or that write garbage into their ring.
#include <grpcpp/grpcpp.h>
#include <sys/eventfd.h>

#include <csignal>

#include "kiln/v1/kiln.grpc.pb.h"
#include "proto/convert.h"
#include "proto/local/ring.h"
#include "proto/local/socket.h"
#include "tests/reliability/support.h"

namespace kiln::test {
namespace {

// Speaks the protocol by hand.
class RawClient {
 public:
  virtual ~RawClient() = default;
  virtual bool Send(const v1::Request& request, std::span<const int> descriptors = {}) = 0;
  virtual v1::Response Receive() = 0;

  v1::Response Call(const auto& fill, std::span<const int> descriptors = {}) {
    EXPECT_TRUE(Send(Make(fill), descriptors));
    v1::Response response = Receive();
    EXPECT_FALSE(response.has_error()) << response.error().message();
    return response;
  }
  v1::Request Make(const auto& fill) {
    v1::Request request;
    request.set_id(++last_id_);
    fill(request);
    return request;
  }
  uint64_t OpenSessionWithBuffer(int64_t bytes) {
    Call([](v1::Request& request) { request.mutable_open_session(); });
    return Call([&](v1::Request& request) { request.mutable_allocate()->set_bytes(bytes); })
        .buffer();
  }

 private:
  uint64_t last_id_ = 0;
};

class SocketClient : public RawClient {
 public:
  explicit SocketClient(const Daemon& daemon)
      : socket_(local::Connect(*local::SocketPathOf(daemon.address()))) {
    EXPECT_TRUE(local::SendPreface(socket_.get()) && local::ReceivePreface(socket_.get()));
  }
  bool Send(const v1::Request& request, std::span<const int> descriptors) override {
    return local::SendFrame(socket_.get(), request.SerializeAsString(), {}, descriptors);
  }
  v1::Response Receive() override {
    std::string frame;
    std::vector<local::Descriptor> descriptors;
    v1::Response response;
    EXPECT_TRUE(local::ReceiveFrame(socket_.get(), frame, descriptors) &&
                response.ParseFromString(frame));
    return response;
  }

 private:
  local::Descriptor socket_;
};

class GrpcClient : public RawClient {
 public:
  explicit GrpcClient(const Daemon& daemon)
      : stub_(v1::Kiln::NewStub(
            grpc::CreateChannel(daemon.tcp_address(), grpc::InsecureChannelCredentials()))),
        stream_(stub_->Stream(&context_)) {}
  ~GrpcClient() override {
    context_.TryCancel();
    stream_->Finish();
  }
  bool Send(const v1::Request& request, std::span<const int> /*descriptors*/) override {
    return stream_->Write(request);
  }
  v1::Response Receive() override {
    v1::Response response;
    EXPECT_TRUE(stream_->Read(&response));
    return response;
  }

 private:
  std::unique_ptr<v1::Kiln::Stub> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::Request, v1::Response>> stream_;
};

class BadClientTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(traffic_.GoesOn(20)); }

  void TearDown() override {
    EXPECT_TRUE(traffic_.GoesOn());
    for (const Error& error : traffic_.Stop()) ADD_FAILURE() << error.what();
    EXPECT_EQ(traffic_.wrong, 0);
    const Client observer = daemon_.Connect();
    EXPECT_TRUE(Eventually([&] { return observer.Status().total.buffer_bytes == 0; }));
    EXPECT_EQ(daemon_.Stop(SIGTERM), 0) << daemon_.Log();
  }

  Daemon daemon_{{.tcp = true}};
  Traffic traffic_{EveryTransport(daemon_), MixedJobs::kKinds};
};

TEST_F(BadClientTest, OneThatStopsReadingHoldsLittleMemoryAndNobodyUp) {
  constexpr int64_t kMib = 16;
  constexpr int kDownloads = 256;
  SocketClient local(daemon_);
  GrpcClient remote(daemon_);
  for (RawClient* client : std::initializer_list<RawClient*>{&local, &remote}) {
    const uint64_t buffer = client->OpenSessionWithBuffer(kMib << 20);
    const int64_t before = ResidentMib(daemon_.pid());
    for (int i = 0; i < kDownloads; ++i) {
      ASSERT_TRUE(client->Send(client->Make([&](v1::Request& request) {
        request.mutable_download()->set_buffer(buffer);
        request.mutable_download()->set_bytes(kMib << 20);
      })));
    }
    ASSERT_TRUE(traffic_.GoesOn(200));
    const int64_t grown = ResidentMib(daemon_.pid()) - before;
    std::printf("%ld MiB asked for and not read: the daemon grew by %ld MiB\n", kMib * kDownloads,
                grown);
    EXPECT_LT(grown, kMib * kDownloads / 4);
    EXPECT_FALSE(client->Receive().data().empty());
  }
}

TEST_F(BadClientTest, GarbageInARingHarmsNobodyElse) {
  constexpr int64_t kRegionBytes = 1 << 16;
  std::mt19937_64 random(Seed());
  int64_t answered = 0;
  for (int64_t round = 0; round < Cases(40); ++round) {
    SocketClient client(daemon_);
    const uint64_t buffer = client.OpenSessionWithBuffer(kRegionBytes);
    const local::Descriptor region = local::CreateSealedMemory(kRegionBytes);
    const local::Descriptor memory = local::CreateSealedMemory(sizeof(local::RingMemory));
    const local::Descriptor doorbell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    const local::Mapping mapping = local::Mapping::Shared(memory.get(), sizeof(local::RingMemory));
    const uint64_t shared = client
                                .Call([](v1::Request& request) { request.mutable_attach_region(); },
                                      std::array{region.get()})
                                .shared_region();
    client.Call([](v1::Request& request) { request.mutable_attach_ring(); },
                std::array{memory.get(), doorbell.get()});
    const std::string plan =
        client
            .Call([](v1::Request& request) {
              wire::ToWire(Fft{.shape = {32}}, *request.mutable_create_plan()->mutable_problem());
            })
            .plan_id();
    local::RingClient ring(*reinterpret_cast<local::RingMemory*>(mapping.bytes().data()),
                           doorbell.get());

    // Good jobs with a few bytes changed get deep into the daemon.
    for (int i = 0; i < 200; ++i) {
      std::string bytes = client
                              .Make([&](v1::Request& request) {
                                v1::Job& job = *request.mutable_job();
                                job.set_plan_id(plan);
                                job.set_batch(1);
                                job.add_operands()->mutable_memory()->set_buffer(buffer);
                                v1::Operand& output = *job.add_operands();
                                output.set_offset(static_cast<int64_t>(random() % 8000));
                                output.mutable_memory()->set_shared_region(shared);
                                output.mutable_memory()->set_begin(1024);
                                output.mutable_memory()->set_bytes(kRegionBytes - 1024);
                              })
                              .SerializeAsString();
      for (uint64_t changes = random() % 3; changes > 0; --changes) {
        bytes[random() % bytes.size()] = static_cast<char>(random());
      }
      ring.Write(bytes);
      if (i % 20 == 0) ring.Await(20ms);
      while (ring.Read()) ++answered;
    }
    // Then anything anywhere, while the daemon is still at work on them.
    for (int i = 0; i < 20'000; ++i) {
      mapping.bytes()[random() % mapping.bytes().size()] = static_cast<std::byte>(random());
      if (i % 100 == 0) ring.Write(std::string(random() % 1000, static_cast<char>(random())));
    }
    eventfd_write(doorbell.get(), random() >> 1);
  }
  std::printf("%ld damaged and whole requests were answered\n", answered);
  EXPECT_GT(answered, 0);
}

}  // namespace
}  // namespace kiln::test
