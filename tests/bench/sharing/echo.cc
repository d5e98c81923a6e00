// The floor for a job on a gRPC stream: the same bytes there and back, with no other work.
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <thread>

#include "proto/grpc_setup.h"
#include "tests/bench/sharing/jobs.h"

namespace kiln::bench {
namespace {

bool Wait(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  return queue.Next(&tag, &ok) && ok;
}

struct EchoServer {
  grpc::AsyncGenericService service;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::unique_ptr<grpc::Server> server;

  void ServeOneStream() {
    grpc::GenericServerContext context;
    grpc::GenericServerAsyncReaderWriter stream(&context);
    service.RequestCall(&context, &stream, queue.get(), queue.get(), this);
    for (grpc::ByteBuffer message; Wait(*queue); stream.Write(message, this)) {
      stream.Read(&message, this);
      if (!Wait(*queue)) break;
    }
  }
};

struct EchoClient {
  grpc::ClientContext context;
  grpc::CompletionQueue queue;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
};

}  // namespace

std::function<bool()> MakeEchoServer(const std::string& address) {
  wire::SetUpGrpc();
  const auto echo = std::make_shared<EchoServer>();
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address, grpc::InsecureServerCredentials());
  builder.RegisterAsyncGenericService(&echo->service);
  echo->queue = builder.AddCompletionQueue();
  echo->server = builder.BuildAndStart();
  std::thread([echo] { echo->ServeOneStream(); }).detach();
  return [echo] { return echo->server != nullptr; };
}

std::function<bool()> MakeEchoClient(const std::string& address, size_t bytes) {
  wire::SetUpGrpc();
  const auto echo = std::make_shared<EchoClient>();
  grpc::GenericStub stub(grpc::CreateChannel(address, grpc::InsecureChannelCredentials()));
  echo->stream = stub.PrepareCall(&echo->context, "/echo", &echo->queue);
  echo->stream->StartCall(echo.get());
  if (!Wait(echo->queue)) throw std::runtime_error("no echo server");
  return [echo, stub, payload = grpc::Slice(std::string(bytes, 'x'))] {
    grpc::ByteBuffer reply;
    echo->stream->Read(&reply, &reply);
    echo->stream->Write(grpc::ByteBuffer(&payload, 1), echo.get());
    const bool first = Wait(echo->queue);
    return Wait(echo->queue) && first && reply.Length() == payload.size();
  };
}

}  // namespace kiln::bench
