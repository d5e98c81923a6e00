#include "proto/payload.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "kiln/v1/kiln.pb.h"

namespace kiln::wire {
namespace {

namespace protobuf = google::protobuf;

static_assert(int{v1::Request::kDataFieldNumber} == int{v1::Response::kDataFieldNumber});

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
constexpr uint32_t kDataTag = v1::Request::kDataFieldNumber << 3 | kDelimited;

// Reads across the pieces of a payload.
class Cursor {
 public:
  explicit Cursor(const Payload& payload) : payload_(payload), left_(SizeOf(payload)) {}
  size_t left() const { return left_; }

  // Hands on the next `bytes`, which must be there, piece by piece.
  template <typename Use>
  void Take(size_t bytes, const Use& use) {
    for (left_ -= bytes; bytes > 0;) {
      while (piece_.empty()) piece_ = payload_[next_++];
      const size_t size = std::min(bytes, piece_.size());
      use(piece_.first(size));
      piece_ = piece_.subspan(size);
      bytes -= size;
    }
  }

  std::optional<uint64_t> Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && left_ > 0; shift += 7) {
      uint64_t byte = 0;
      Take(1, [&](auto piece) { byte = std::to_integer<uint64_t>(piece[0]); });
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    return std::nullopt;
  }

  // Reads up to a field's contents, and returns their size.
  std::optional<uint64_t> ContentBytes(uint64_t tag) {
    std::optional<uint64_t> bytes;
    if (tag % 8 == kVarint && Varint()) bytes = 0;
    if (tag % 8 == kFixed64) bytes = 8;
    if (tag % 8 == kFixed32) bytes = 4;
    if (tag % 8 == kDelimited) bytes = Varint();
    return bytes <= left_ ? bytes : std::nullopt;
  }

 private:
  const Payload& payload_;
  size_t left_;
  size_t next_ = 0;
  std::span<const std::byte> piece_;
};

void Append(std::string& text, std::span<const std::byte> piece) {
  text.append(reinterpret_cast<const char*>(piece.data()), piece.size());
}

// Spends one of `budget` on each field, at any depth.
bool HasFewFields(Cursor& cursor, size_t end, const protobuf::Descriptor& type, int& budget) {
  while (cursor.left() > end) {
    const auto tag = cursor.Varint();
    const auto size = tag ? cursor.ContentBytes(*tag) : std::nullopt;
    if (!size || --budget < 0) return false;
    const auto* field = type.FindFieldByNumber(static_cast<int>(*tag >> 3));
    if (field == nullptr || field->message_type() == nullptr || *tag % 8 != kDelimited) {
      cursor.Take(*size, [](auto) {});
    } else if (!HasFewFields(cursor, cursor.left() - *size, *field->message_type(), budget)) {
      return false;
    }
  }
  return true;
}

}  // namespace

size_t SizeOf(const Payload& payload) {
  size_t size = 0;
  for (const auto& piece : payload) size += piece.size();
  return size;
}

bool ForEachChunk(const Payload& payload, const std::function<bool(const Payload&, bool)>& send) {
  Cursor cursor(payload);
  do {
    Payload chunk;
    cursor.Take(std::min(kChunkBytes, cursor.left()), [&](auto piece) { chunk.push_back(piece); });
    if (!send(chunk, cursor.left() == 0)) return false;
  } while (cursor.left() > 0);
  return true;
}

void Sink::Add(std::span<std::byte> span) {
  spans_.push_back(span);
  missing_ += span.size();
}

bool Sink::Write(const Payload& payload) {
  Cursor cursor(payload);
  if (cursor.left() > missing_) return false;
  missing_ -= cursor.left();
  while (cursor.left() > 0) {
    std::span<std::byte>& span = spans_[current_];
    cursor.Take(std::min(span.size(), cursor.left()), [&](auto piece) {
      std::memcpy(span.data(), piece.data(), piece.size());
      span = span.subspan(piece.size());
    });
    if (span.empty()) ++current_;
  }
  return true;
}

std::string Head(const protobuf::Message& message, size_t data_bytes) {
  std::string head = message.SerializeAsString();
  if (data_bytes == 0) return head;
  std::array<uint8_t, 16> field{};
  using Output = protobuf::io::CodedOutputStream;
  uint8_t* end =
      Output::WriteVarint64ToArray(data_bytes, Output::WriteTagToArray(kDataTag, field.data()));
  return head.append(field.data(), end);
}

grpc::ByteBuffer Encode(const protobuf::Message& message, const Payload& data,
                        const std::shared_ptr<const void>& owner) {
  using Owner = std::shared_ptr<const void>;
  std::vector<grpc::Slice> slices = {grpc::Slice(Head(message, SizeOf(data)))};
  for (const auto& piece : data) {
    slices.emplace_back(
        const_cast<std::byte*>(piece.data()), piece.size(),
        [](void* held) { delete static_cast<Owner*>(held); }, new Owner(owner));
  }
  return {slices.data(), slices.size()};
}

bool Decoder::Decode(const grpc::ByteBuffer& buffer, protobuf::Message& message, Payload& data) {
  if (!buffer.Dump(&slices_).ok()) return false;
  Payload bytes;
  for (const grpc::Slice& slice : slices_) {
    bytes.push_back(std::as_bytes(std::span(slice.begin(), slice.size())));
  }
  return Decode(bytes, message, data);
}

bool Decoder::Decode(const Payload& bytes, protobuf::Message& message, Payload& data) {
  std::string rest;
  data.clear();
  for (Cursor cursor(bytes); cursor.left() > 0;) {
    Cursor field = cursor;
    const auto tag = cursor.Varint();
    const auto size = tag ? cursor.ContentBytes(*tag) : std::nullopt;
    if (!size) return false;
    if (*tag == kDataTag) {
      data.clear();
      cursor.Take(*size, [&](auto piece) { data.push_back(piece); });
    } else {
      cursor.Take(*size, [](auto) {});
      field.Take(field.left() - cursor.left(), [&](auto piece) { Append(rest, piece); });
    }
  }
  return Parse(rest, message);
}

bool Parse(std::string_view bytes, protobuf::Message& message) {
  // Two bytes of an empty submessage take a hundred in memory.
  int budget = 1 << 16;
  if (bytes.size() > static_cast<size_t>(budget)) {
    const Payload payload = {BytesOf(bytes)};
    Cursor cursor(payload);
    if (!HasFewFields(cursor, 0, *message.GetDescriptor(), budget)) return false;
  }
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace kiln::wire
