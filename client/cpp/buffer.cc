#include "client/cpp/buffer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "client/cpp/operation.h"
#include "client/host/threads.h"

namespace kiln::client {
namespace {

// From this size on a transfer is cut into chunks, which several threads move.
constexpr int64_t kBulkBytes = int64_t{4} << 20;
constexpr size_t kLocalChunkBytes = size_t{2} << 20;
constexpr size_t kBytesPerLane = size_t{4} << 20;
constexpr size_t kMaxLanes = 8;

struct Transfer {
  std::shared_ptr<BufferState> buffer;
  bool is_upload = false;
  int64_t bytes = 0;
  int64_t offset = 0;
  // The host's side is one of these two.
  std::byte* memory = nullptr;
  const PieceHandler* handler = nullptr;
  // Of a chunk, within the whole transfer.
  int64_t begin = 0;
  // Where the memory lies, if the daemon can reach it.
  std::shared_ptr<Segment> segment;

  std::span<std::byte> Memory() const { return {memory + begin, static_cast<size_t>(bytes)}; }

  Transfer Chunk(int64_t first, int64_t most) const {
    return {buffer,  is_upload, std::min(most, bytes - first), offset + first, memory,
            handler, first};
  }

  // Fills a copy of the data now, or has the attempt empty it at its end.
  void PassThrough(std::byte* copy, Attempt& attempt) const {
    const std::span<std::byte> piece(copy, bytes);
    if (!is_upload) {
      attempt.finish = [self = *this, piece] {
        if (self.handler != nullptr) return (*self.handler)(self.begin, piece);
        std::ranges::copy(piece, self.Memory().data());
      };
    } else if (handler != nullptr) {
      (*handler)(begin, piece);
    } else {
      std::ranges::copy(Memory(), copy);
    }
  }
};

Attempt Send(const Transfer& transfer, const std::shared_ptr<Link>& link) {
  Connection& session = transfer.buffer->LiveSession();
  v1::Request request;
  v1::Transfer& message =
      transfer.is_upload ? *request.mutable_upload() : *request.mutable_download();
  message.set_buffer(transfer.buffer->id);
  message.set_offset(transfer.offset);
  message.set_bytes(transfer.bytes);

  Attempt attempt{
      .link = link, .exchange = std::make_shared<Exchange>(), .bytes_total = transfer.bytes};
  Link::Extras extras;
  if (transfer.segment) {
    message.mutable_host()->set_shared_region(session.RegionOf(*transfer.segment));
    message.mutable_host()->set_begin(transfer.memory - transfer.segment->bytes().data());
  } else if (session.is_local()) {
    const auto block = session.staging().Allocate(transfer.bytes);
    message.mutable_host()->set_shared_region(session.RegionOf(*block->segment));
    message.mutable_host()->set_begin(static_cast<int64_t>(block->offset));
    attempt.held = block;
    transfer.PassThrough(block->data(), attempt);
  } else {
    std::span<std::byte> data;
    if (transfer.handler == nullptr) {
      data = transfer.Memory();
    } else {
      const std::shared_ptr copy = std::make_unique_for_overwrite<std::byte[]>(transfer.bytes);
      data = {copy.get(), static_cast<size_t>(transfer.bytes)};
      attempt.held = copy;
      transfer.PassThrough(copy.get(), attempt);
    }
    if (transfer.is_upload) {
      extras.data = {data};
    } else {
      attempt.exchange->output.Add(data);
    }
  }
  link->Send(request, attempt.exchange, extras);
  return attempt;
}

// Each thread keeps a few chunks in flight, so that copying, sending and the device's work overlap.
void MoveInChunks(const Transfer& transfer, const Progress& progress) {
  Connection& session = transfer.buffer->LiveSession();
  const size_t total = transfer.bytes;
  std::vector<std::shared_ptr<Link>> links;
  if (session.is_local()) {
    links.assign(std::min(host::ThreadsFor(total / 2), kMaxLanes), session.work());
  } else {
    links = session.Lanes(
        std::clamp<size_t>(total / kBytesPerLane, 1, std::min(kMaxLanes, host::ThreadsFor(total))) -
        1);
    if (!links.empty()) session.Barrier();
    links.push_back(session.work());
  }
  const size_t chunk = session.is_local() ? kLocalChunkBytes : wire::kChunkBytes;
  const size_t window = session.is_local() ? 2 : 6;

  std::atomic<size_t> next = 0;
  std::atomic<int64_t> moved = 0;
  host::RunOnThreads(links.size(), [&](size_t lane) {
    std::deque<Attempt> flying;
    try {
      while (true) {
        for (size_t begin = 0; flying.size() < window && (begin = next.fetch_add(chunk)) < total;) {
          flying.push_back(Send(transfer.Chunk(begin, chunk), links[lane]));
        }
        if (flying.empty()) return;
        const Attempt& oldest = flying.front();
        oldest.link->Await(*oldest.exchange);
        if (oldest.finish) oldest.finish();
        moved += oldest.bytes_total;
        flying.pop_front();
        if (lane == 0 && progress) progress(moved, transfer.bytes);
      }
    } catch (...) {
      next = total;
      for (const Attempt& attempt : flying) {
        attempt.link->WaitUntil([&] { return attempt.exchange->done.load(); });
      }
      throw;
    }
  });
}

// A download must not pass off old contents as the result of a job that failed unseen.
Attempt WithCheck(Attempt attempt, const Transfer& transfer) {
  if (transfer.is_upload) return attempt;
  attempt.check = [&core = *transfer.buffer->core] { core.ThrowDroppedError(); };
  return attempt;
}

Attempt Start(Transfer transfer, const Progress& progress) {
  Connection& session = transfer.buffer->LiveSession();
  const int64_t size = transfer.buffer->bytes;
  // Checked here too, as a transfer in chunks would fail only after it had changed something.
  if (transfer.offset < 0 || transfer.offset > size || transfer.bytes < 0 ||
      transfer.bytes > size - transfer.offset) {
    throw Error(Code::kOutOfRange,
                fmt::format("offset: {} bytes from byte {} lie outside a buffer of {}",
                            transfer.bytes, transfer.offset, size));
  }
  if (session.is_local() && transfer.handler == nullptr)
    transfer.segment = transfer.buffer->core->arrays.Find(transfer.Memory());
  // A handler is called only from the chunks' loop, which passes on whatever it throws.
  if (transfer.segment || (transfer.bytes < kBulkBytes && transfer.handler == nullptr)) {
    return WithCheck(Send(transfer, session.work()), transfer);
  }
  MoveInChunks(transfer, progress);
  Attempt finished{.link = session.work(),
                   .exchange = std::make_shared<Exchange>(),
                   .bytes_total = transfer.bytes};
  finished.exchange->done = true;
  return WithCheck(std::move(finished), transfer);
}

Future Submit(const Transfer& transfer, const Progress& progress) {
  if (!transfer.buffer) throw Error(Code::kInvalidArgument, "buffer: it is empty");
  Core& core = *transfer.buffer->core;
  if (core.IsInherited()) throw BufferGone();
  const Operation::Options options{
      .uses_host_memory = true, .uses_buffers = true, .progress = progress};
  return Access::MakeFuture(
      core, MakeProcessLocal<Operation>(core, options, [=] { return Start(transfer, progress); }));
}

void MovePieces(Transfer transfer, const PieceHandler& handler) {
  transfer.handler = &handler;
  Submit(transfer, {}).Get();
}

}  // namespace

BufferState::~BufferState() {
  v1::Request request;
  request.mutable_free()->set_buffer(id);
  Connection::Release(*session->work(), request);
}

Connection& BufferState::LiveSession() const {
  if (core->IsInherited() || session->broken()) throw BufferGone();
  return *session;
}

void MoveAll(const Buffer& buffer, bool is_upload, std::byte* memory, const Progress& progress) {
  MoveInChunks({Access::Of(buffer), is_upload, buffer.size_bytes(), 0, memory}, progress);
}

void MoveAll(const Buffer& buffer, bool is_upload, const PieceHandler& handler,
             const Progress& progress) {
  MoveInChunks({Access::Of(buffer), is_upload, buffer.size_bytes(), 0, nullptr, &handler},
               progress);
}

Buffer AllocateBuffer(Core& core, int64_t bytes, std::optional<int> device) {
  v1::Request request;
  request.mutable_allocate()->set_bytes(bytes);
  if (device) request.mutable_allocate()->set_device(*device);
  return Access::Make<Buffer>(Retrying(core, [&] {
    const auto session = core.Session();
    return MakeProcessLocal<BufferState>(core, session, session->control()->Ask(request).buffer(),
                                         bytes);
  }));
}

}  // namespace kiln::client

namespace kiln {

int64_t Buffer::size_bytes() const { return state_ ? state_->bytes : 0; }

Future Buffer::UploadAsync(std::span<const std::byte> from, int64_t offset_bytes,
                           const Progress& progress) const {
  return client::Submit(
      {state_, true, std::ssize(from), offset_bytes, const_cast<std::byte*>(from.data())},
      progress);
}

Future Buffer::DownloadAsync(std::span<std::byte> to, int64_t offset_bytes,
                             const Progress& progress) const {
  return client::Submit({state_, false, std::ssize(to), offset_bytes, to.data()}, progress);
}

void Buffer::UploadPieces(int64_t bytes, const PieceHandler& fill, int64_t offset_bytes) const {
  client::MovePieces({state_, true, bytes, offset_bytes}, fill);
}

void Buffer::DownloadPieces(int64_t bytes, const PieceHandler& take, int64_t offset_bytes) const {
  client::MovePieces({state_, false, bytes, offset_bytes}, take);
}

}  // namespace kiln
