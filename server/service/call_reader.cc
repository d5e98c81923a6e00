#include "server/service/call_reader.h"

#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpcpp/completion_queue.h>

#include <atomic>

namespace kiln::service {

bool CallReader::Read(wire::Payload& bytes) {
  bytes.clear();
  message_.reset();
  grpc_byte_buffer* received = nullptr;
  grpc_op receive{.op = GRPC_OP_RECV_MESSAGE};
  receive.data.recv_message.recv_message = &received;
  if (grpc_call_start_batch(call_.call(), &receive, 1, this, nullptr) != GRPC_CALL_OK) return false;

  grpc_event event{};
  const auto await = [&](gpr_timespec deadline) {
    event = grpc_completion_queue_pluck(call_.cq()->cq(), this, deadline, nullptr);
    return event.type == GRPC_OP_COMPLETE;
  };
  // A look at the queue sleeps on a timer, so the spin watches for the message itself.
  const auto has_come = [&] {
    return std::atomic_ref(received).load(std::memory_order_relaxed) != nullptr &&
           await(gpr_inf_past(GPR_CLOCK_MONOTONIC));
  };
  if (!spinner_.Until(has_come)) await(gpr_inf_future(GPR_CLOCK_MONOTONIC));
  message_.reset(received);
  grpc_byte_buffer_reader pieces;
  if (!event.success || !message_ || !grpc_byte_buffer_reader_init(&pieces, received)) return false;
  for (grpc_slice* piece = nullptr; grpc_byte_buffer_reader_peek(&pieces, &piece);) {
    bytes.push_back(
        std::as_bytes(std::span(GRPC_SLICE_START_PTR(*piece), GRPC_SLICE_LENGTH(*piece))));
  }
  grpc_byte_buffer_reader_destroy(&pieces);
  return true;
}

}  // namespace kiln::service
