// The wire itself, as a client in another language meets it.
#include <google/protobuf/text_format.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/client_unary_call.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <random>

#include "kiln/v1/kiln.grpc.pb.h"
#include "proto/convert.h"
#include "proto/local/ring.h"
#include "proto/local/socket.h"
#include "proto/payload.h"
#include "tests/service/common.h"

namespace kiln::test {
namespace {

namespace protobuf = google::protobuf;

const std::string kInlineJob = R"(job {
  problem { fft { shape: 16 } }
  regions { bytes: 128 input: true } regions { bytes: 128 output: true }
  operands { memory { inline_region: 0 } } operands { memory { inline_region: 1 } } })";

template <typename Message = v1::Request>
Message Text(const std::string& text) {
  Message message;
  EXPECT_TRUE(protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

std::string BytesOf(const Signal& signal) {
  return {reinterpret_cast<const char*>(signal.data()), signal.size() * sizeof(Complex)};
}

Signal SignalOf(const std::string& bytes) {
  Signal signal(bytes.size() / sizeof(Complex));
  bytes.copy(reinterpret_cast<char*>(signal.data()), bytes.size());
  return signal;
}

auto ChannelTo(const std::string& address) {
  return grpc::CreateChannel(address, grpc::InsecureChannelCredentials());
}

struct GrpcStream {
  explicit GrpcStream(const std::string& address = SharedDaemon().address())
      : stub(v1::Kiln::NewStub(ChannelTo(address))), stream(stub->Stream(&context)) {}
  ~GrpcStream() { context.TryCancel(); }

  void Send(const std::string& text, const std::string& data = "") const {
    v1::Request request = Text(text);
    request.set_data(data);
    EXPECT_TRUE(stream->Write(request));
  }
  v1::Response Receive() const {
    v1::Response response;
    EXPECT_TRUE(stream->Read(&response));
    return response;
  }
  v1::Response Ask(const std::string& text, const std::string& data = "") const {
    Send(text, data);
    return Receive();
  }
  int CodeOf(const std::string& text, const std::string& data = "") const {
    return Ask(text, data).error().code();
  }

  grpc::ClientContext context;
  std::unique_ptr<v1::Kiln::Stub> stub;
  std::unique_ptr<grpc::ClientReaderWriter<v1::Request, v1::Response>> stream;
};

struct LocalStream {
  LocalStream() : socket(local::Connect(*local::SocketPathOf(SharedDaemon().address()))) {
    EXPECT_TRUE(local::SendPreface(socket.get()) && local::ReceivePreface(socket.get()));
  }
  v1::Response Ask(const std::string& text, const std::vector<int>& descriptors = {}) const {
    std::string frame;
    std::vector<local::Descriptor> none;
    v1::Response response;
    EXPECT_TRUE(local::SendFrame(socket.get(), Text(text).SerializeAsString(), {}, descriptors) &&
                local::ReceiveFrame(socket.get(), frame, none) && response.ParseFromString(frame));
    return response;
  }
  local::Descriptor socket;
};

// One message each way, for the services whose stubs are not built here.
std::string CallRaw(const char* method, const std::string& request) {
  const auto channel = ChannelTo(SharedDaemon().address());
  grpc::ClientContext context;
  const grpc::Slice slice(request);
  grpc::ByteBuffer response;
  const grpc::Status status = grpc::internal::BlockingUnaryCall(
      channel.get(), {method, grpc::internal::RpcMethod::NORMAL_RPC}, &context,
      grpc::ByteBuffer(&slice, 1), &response);
  grpc::Slice whole;
  EXPECT_TRUE(status.ok() && response.DumpToSingleSlice(&whole).ok()) << status.error_message();
  return {whole.begin(), whole.end()};
}

TEST(Protocol, HasHealthAndReflection) {
  EXPECT_EQ(CallRaw("/grpc.health.v1.Health/Check", ""), "\x08\x01");  // SERVING
  // Field 4 asks for the file that holds a symbol.
  EXPECT_THAT(CallRaw("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
                      "\x22\x0c"
                      "kiln.v1.Kiln"),
              HasSubstr("ExecuteRequest"));
}

TEST(Protocol, ExecuteRunsAJobOrGivesItsCode) {
  const auto stub = v1::Kiln::NewStub(ChannelTo(SharedDaemon().tcp_address()));
  const Signal in = RandomValues<Complex>(kLength);
  auto request = Text<v1::ExecuteRequest>(kInlineJob);
  v1::ExecuteResponse response;
  const auto execute = [&] {
    grpc::ClientContext context;
    return stub->Execute(&context, request, &response).error_code();
  };
  EXPECT_EQ(execute(), grpc::INVALID_ARGUMENT);
  request.set_data(BytesOf(in));
  ASSERT_EQ(execute(), grpc::OK);
  EXPECT_LT(RelativeError(SignalOf(response.data()), Dft(in)), kTolerance);
  request.mutable_job()->set_plan_id("unknown");
  EXPECT_EQ(execute(), grpc::NOT_FOUND);
}

TEST(Protocol, EachShorthandAnswers) {
  const Daemon daemon({.flags = {"--cache-dir="}});
  const auto stub = v1::Kiln::NewStub(ChannelTo(daemon.address()));
  std::array<grpc::ClientContext, 6> contexts;
  v1::DeviceList devices;
  EXPECT_TRUE(stub->ListDevices(&contexts[0], {}, &devices).ok());
  EXPECT_GT(devices.devices_size(), 0);
  v1::DaemonStatus status;
  EXPECT_TRUE(stub->GetStatus(&contexts[1], {}, &status).ok());
  EXPECT_TRUE(status.admin());
  v1::Description description;
  auto describe = Text<v1::DescribeRequest>(kInlineJob);
  EXPECT_TRUE(stub->Describe(&contexts[2], describe, &description).ok());
  EXPECT_EQ(description.operands_size(), 2);
  for (int i = 0; i < 100'000; ++i) describe.mutable_job()->add_operands();
  EXPECT_THAT(stub->Describe(&contexts[3], describe, &description).error_message(),
              HasSubstr("malformed"));
  v1::ClearCacheResponse cleared;
  EXPECT_TRUE(stub->ClearCache(&contexts[4], {}, &cleared).ok());
  const auto tuning = stub->Tune(&contexts[5], Text<v1::TuneRequest>("job { plan_id: 'none' }"));
  v1::VariantTiming timing;
  EXPECT_FALSE(tuning->Read(&timing));
  EXPECT_EQ(tuning->Finish().error_code(), grpc::NOT_FOUND);
}

TEST(Protocol, DataMayBeCutAnywhereAndFaultsLeaveTheStreamUsable) {
  const GrpcStream stream;
  const Signal in = RandomValues<Complex>(kLength);
  EXPECT_EQ(stream.CodeOf(kInlineJob, std::string(129, 0)), grpc::INVALID_ARGUMENT);
  stream.Send("", "the rest of a refused request");
  stream.Send("id: 5 " + kInlineJob, "short");
  EXPECT_THAT(stream.Ask("id: 6 ping {}").error().message(), HasSubstr("123 bytes shorter"));
  EXPECT_EQ(stream.Receive().id(), 6);
  EXPECT_EQ(stream.CodeOf("after: 5 " + kInlineJob, BytesOf(in)), grpc::ABORTED);
  EXPECT_EQ(stream.CodeOf("job { regions { bytes: 1000000000000 input: true } }"),
            grpc::RESOURCE_EXHAUSTED);
  EXPECT_EQ(stream.CodeOf("job { regions { bytes: -1 } }"), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(stream.CodeOf("job { problem { fft { norm: 9 } } }"), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(stream.CodeOf("allocate { bytes: 8 }"), grpc::FAILED_PRECONDITION);

  stream.Send("id: 9 " + kInlineJob);
  for (const char byte : BytesOf(in)) stream.Send("", {byte});
  stream.stream->WritesDone();
  EXPECT_LT(RelativeError(SignalOf(stream.Receive().data()), Dft(in)), kTolerance);
  EXPECT_TRUE(stream.stream->Finish().ok());
}

TEST(Protocol, AnOutputRegionStartsAsZerosThoughItsMemoryIsReused) {
  constexpr size_t kBytes = 700'000;
  const auto job = [&](const std::string& use) {
    return "job { problem { fft { shape: 16 in_place: true } } regions { bytes: " +
           std::to_string(kBytes) + use + " } operands { memory { inline_region: 0 } } }";
  };
  const GrpcStream stream;
  for (int round = 0; round < 3; ++round) {
    ASSERT_EQ(stream.CodeOf(job(" input: true"), std::string(kBytes, 'x')), grpc::OK);
    EXPECT_TRUE(stream.Ask(job(" output: true")).data() == std::string(kBytes, '\0'));
  }
}

TEST(Protocol, ASessionIsOnlyForItsTenantAndEndsWithItsStreams) {
  const int64_t held = SharedClient().Status().total.buffer_bytes;
  {
    const GrpcStream owner;
    const std::string join =
        "open_session { join: '" + owner.Ask("open_session {}").session().token() + "' }";
    const std::string range =
        " { bytes: 2 buffer: " + std::to_string(owner.Ask("allocate { bytes: 2 }").buffer()) + " }";
    EXPECT_EQ(owner.CodeOf("upload" + range, "hi"), grpc::OK);

    const GrpcStream stranger(SharedDaemon().tcp_address());
    EXPECT_EQ(stranger.CodeOf(join), grpc::NOT_FOUND);
    EXPECT_EQ(stranger.CodeOf("open_session {}"), grpc::OK);
    EXPECT_EQ(stranger.CodeOf("download" + range), grpc::NOT_FOUND);

    const GrpcStream second;
    EXPECT_EQ(second.CodeOf(join), grpc::OK);
    EXPECT_EQ(second.Ask("download" + range).data(), "hi");
  }
  EXPECT_TRUE(Eventually([&] { return SharedClient().Status().total.buffer_bytes <= held; }));
}

TEST(Protocol, GrpcJobsCanUseSealedSharedMemory) {
  const GrpcStream stream;
  const LocalStream side;
  side.Ask("open_session { join: '" + stream.Ask("open_session {}").session().token() + "' }");
  const local::Descriptor loose(memfd_create("loose", 0));
  ASSERT_EQ(ftruncate(loose.get(), 4096), 0);
  EXPECT_THAT(side.Ask("attach_region {}", {loose.get()}).error().message(), HasSubstr("sealed"));
  EXPECT_EQ(side.Ask("attach_region {}").error().code(), grpc::INVALID_ARGUMENT);

  const local::Descriptor memfd = local::CreateSealedMemory(4096);
  const local::Mapping mapping = local::Mapping::Shared(memfd.get(), 4096);
  const std::string region =
      std::to_string(side.Ask("attach_region {}", {memfd.get()}).shared_region());
  const auto job = [&](const std::string& range) {
    return "job { problem { fft { shape: 16 in_place: true } } operands { memory { "
           "shared_region: " +
           region + range + " } } }";
  };
  const Signal in = RandomValues<Complex>(kLength);
  const std::span values(reinterpret_cast<Complex*>(mapping.bytes().data() + 256), kLength);
  std::ranges::copy(in, values.begin());
  EXPECT_EQ(stream.CodeOf(job(" begin: 256")), grpc::OK);
  EXPECT_LT(RelativeError(values, Dft(in)), kTolerance);
  EXPECT_EQ(stream.CodeOf(job(" begin: 4000")), grpc::OUT_OF_RANGE);
  EXPECT_EQ(stream.CodeOf(job(" begin: 8 bytes: 9223372036854775807")), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(stream.CodeOf("detach_region { shared_region: " + region + " }"), grpc::OK);
  EXPECT_EQ(stream.CodeOf(job("")), grpc::NOT_FOUND);
}

TEST(Protocol, GarbageInARingHarmsOnlyItsWriter) {
  std::mt19937_64 random(Seed());
  const std::string valid = Text(R"(id: 1 job { problem { fft { shape: 16 in_place: true } }
      operands { memory { shared_region: 1 begin: 0 bytes: 128 } offset: 0 } batch: 1 })")
                                .SerializeAsString();
  for (int round = 0; round < Cases(10); ++round) {
    const LocalStream stream;
    stream.Ask("open_session {}");
    const local::Descriptor memfd = local::CreateSealedMemory(sizeof(local::RingMemory));
    const local::Mapping mapping = local::Mapping::Shared(memfd.get(), sizeof(local::RingMemory));
    const local::Descriptor doorbell(eventfd(0, 0));
    ASSERT_FALSE(stream.Ask("attach_ring {}", {memfd.get(), doorbell.get()}).has_error());
    const local::Descriptor data = local::CreateSealedMemory(4096);
    ASSERT_EQ(stream.Ask("attach_region {}", {data.get()}).shared_region(), 1);

    auto& memory = *reinterpret_cast<local::RingMemory*>(mapping.bytes().data());
    local::RingClient ring(memory, doorbell.get());
    // The problem is left whole, or the daemon would compile hundreds of them.
    const size_t problem_end = valid.find('\x48') + 2;
    for (int i = 0; i < 200; ++i) {
      std::string request = valid;
      request[problem_end + random() % (request.size() - problem_end)] =
          static_cast<char>(random());
      ring.Write(request);
      ASSERT_TRUE(Eventually([&] { return ring.Await(1s); }));
      ring.Read();
    }
    for (std::byte& byte : mapping.bytes()) byte = static_cast<std::byte>(random());
    for (uint32_t i = 0; i < local::kRingSlots; ++i)
      memory.requests[(200 + i) % local::kRingSlots].sequence = 201 + i;
    eventfd_write(doorbell.get(), 1);
    EXPECT_TRUE(Eventually([&] { return local::HasHungUp(stream.socket.get()); }));
    ASSERT_TRUE(Transforms(SharedClient()));
  }
}

TEST(Protocol, ASmallMessageCannotTakeMuchMemory) {
  v1::Request request;
  for (int i = 0; i < 100'000; ++i) request.mutable_job()->add_operands();
  v1::Request parsed;
  EXPECT_FALSE(wire::Parse(request.SerializeAsString(), parsed));
}

// Gives every field a value that is not its default, and picks members of oneofs by `random`.
void FillAll(protobuf::Message& message, std::mt19937_64& random) {
  using Field = protobuf::FieldDescriptor;
  const protobuf::Reflection& access = *message.GetReflection();
  const protobuf::Descriptor& type = *message.GetDescriptor();
  const int chosen = static_cast<int>(random() % type.field_count());
  for (int i = 0; i < type.field_count(); ++i) {
    const Field* field = type.field(i);
    if (field->real_containing_oneof() != nullptr && i != chosen) continue;
    const int number = 2 + static_cast<int>(random() % 1000);
    for (int copy = 0; copy < 2 && field->is_repeated(); ++copy) {
      if (field->cpp_type() == Field::CPPTYPE_MESSAGE)
        FillAll(*access.AddMessage(&message, field), random);
      if (field->cpp_type() == Field::CPPTYPE_INT64)
        access.AddInt64(&message, field, number + copy);
      if (field->cpp_type() == Field::CPPTYPE_INT32)
        access.AddInt32(&message, field, number + copy);
    }
    if (field->is_repeated()) continue;
    if (field->cpp_type() == Field::CPPTYPE_MESSAGE)
      FillAll(*access.MutableMessage(&message, field), random);
    if (field->cpp_type() == Field::CPPTYPE_INT64) access.SetInt64(&message, field, number);
    if (field->cpp_type() == Field::CPPTYPE_DOUBLE) access.SetDouble(&message, field, number);
    if (field->cpp_type() == Field::CPPTYPE_BOOL)
      access.SetBool(&message, field, !field->has_presence());
    if (field->cpp_type() == Field::CPPTYPE_ENUM) {
      access.SetEnumValue(&message, field, 1 + number % (field->enum_type()->value_count() - 1));
    }
  }
}

TEST(Conversion, KeepsEveryFieldAndRefusesUnknownOnes) {
  std::mt19937_64 random(Seed());
  for (int i = 0; i < Cases(100); ++i) {
    v1::Problem message;
    FillAll(message, random);
    const auto problem = wire::FromWire(message);
    ASSERT_TRUE(problem.ok()) << problem.status();
    v1::Problem back;
    wire::ToWire(*problem, back);
    ASSERT_EQ(back.DebugString(), message.DebugString());
  }
  v1::Problem newer;
  v1::Fft::GetReflection()->MutableUnknownFields(newer.mutable_fft())->AddVarint(999, 1);
  EXPECT_TRUE(absl::IsUnimplemented(wire::FromWire(newer).status()));
}

TEST(Conversion, AgreesOnTheLastOfEachEnum) {
  EXPECT_EQ(static_cast<int>(Type::kI64), v1::TYPE_I64);
  EXPECT_EQ(static_cast<int>(Pointwise::Op::kTanh), v1::Pointwise::TANH);
  EXPECT_EQ(static_cast<int>(Transform::kDst4), v1::Fft::DST4);
  EXPECT_EQ(static_cast<int>(Routine::kConvgemm), v1::Blas::CONVGEMM);
}

}  // namespace
}  // namespace kiln::test
