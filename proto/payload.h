// Requests and responses whose bulk `data` is never copied into a message.
#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::wire {

// The size of the chunks that both sides send.
inline constexpr size_t kChunkBytes = size_t{1} << 20;

// Bytes that lie in pieces.
using Payload = std::vector<std::span<const std::byte>>;

inline std::span<const std::byte> BytesOf(std::string_view text) {
  return std::as_bytes(std::span(text));
}
size_t SizeOf(const Payload& payload);

// Calls `send` with each run of up to kChunkBytes and whether it is the last, at least once. It
// stops if that returns false.
bool ForEachChunk(const Payload& payload, const std::function<bool(const Payload&, bool)>& send);

// Fills spans one after another.
class Sink {
 public:
  void Add(std::span<std::byte> span);
  size_t missing() const { return missing_; }
  // False, with nothing written, if there is too much.
  bool Write(const Payload& payload);

 private:
  std::vector<std::span<std::byte>> spans_;
  size_t current_ = 0;
  size_t missing_ = 0;
};

// A Request or Response, up to where the bytes of its `data` begin.
std::string Head(const google::protobuf::Message& message, size_t data_bytes);

// The pieces are borrowed, and hold `owner`. Without one they must last until the write is done.
grpc::ByteBuffer Encode(const google::protobuf::Message& message, const Payload& data,
                        const std::shared_ptr<const void>& owner = nullptr);

// Also refuses a message with so many fields that it would take far more memory than its size.
bool Parse(std::string_view bytes, google::protobuf::Message& message);

// Reads a Request or Response, all but its `data`, which lasts until the next call.
class Decoder {
 public:
  bool Decode(const grpc::ByteBuffer& buffer, google::protobuf::Message& message, Payload& data);
  bool Decode(const Payload& bytes, google::protobuf::Message& message, Payload& data);

 private:
  std::vector<grpc::Slice> slices_;
};

}  // namespace kiln::wire
