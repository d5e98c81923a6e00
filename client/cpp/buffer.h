// Device buffers, and transfers to and from them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "client/cpp/core.h"

namespace kiln::client {

struct BufferState {
  BufferState(Core& core, std::shared_ptr<Connection> session, uint64_t id, int64_t bytes)
      : core(core.shared_from_this()), session(std::move(session)), id(id), bytes(bytes) {}
  ~BufferState();

  // Throws if the buffer is gone.
  Connection& LiveSession() const;

  const std::shared_ptr<Core> core;
  const std::shared_ptr<Connection> session;
  const uint64_t id;
  const int64_t bytes;
};

Buffer AllocateBuffer(Core& core, int64_t bytes, std::optional<int> device);
// Between all of a buffer and ordinary host memory, in chunks.
void MoveAll(const Buffer& buffer, bool is_upload, std::byte* memory, const Progress& progress);
void MoveAll(const Buffer& buffer, bool is_upload, const PieceHandler& handler,
             const Progress& progress);

}  // namespace kiln::client
