// Reads the messages of a call to gRPC's synchronous server.
#pragma once

#include <grpc/byte_buffer.h>
#include <grpcpp/impl/call.h>

#include <memory>

#include "proto/local/spin.h"
#include "proto/payload.h"

namespace kiln::service {

// It spins briefly, which gRPC's own Read cannot. Another thread takes the bytes off the socket,
// and to be woken by it costs as much as a small job.
class CallReader {
 public:
  explicit CallReader(grpc::internal::Call& call) : call_(call) {}

  // False once the client sends no more. The bytes last until the next call.
  bool Read(wire::Payload& bytes);

 private:
  grpc::internal::Call& call_;
  local::Spinner spinner_;
  std::unique_ptr<grpc_byte_buffer, void (*)(grpc_byte_buffer*)> message_{nullptr,
                                                                          grpc_byte_buffer_destroy};
};

}  // namespace kiln::service
