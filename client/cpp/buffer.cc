#include "client/cpp/buffer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "client/cpp/copy.h"
#include "client/cpp/operation.h"

namespace kiln::client {
namespace {

// From this size on a transfer is cut into chunks, which several threads move.
constexpr size_t kBulkBytes = size_t{4} << 20;
constexpr size_t kLocalChunkBytes = size_t{2} << 20;
constexpr size_t kBytesPerLane = size_t{8} << 20;
constexpr size_t kMaxLanes = 8;

struct Transfer {
  std::shared_ptr<BufferState> buffer;
  bool is_upload = false;
  std::span<std::byte> host;
  int64_t offset = 0;
  // Where the host memory lies, if the daemon can reach it.
  std::shared_ptr<Segment> segment;

  Transfer Part(size_t begin, size_t bytes) const {
    return {buffer, is_upload, host.subspan(begin, std::min(bytes, host.size() - begin)),
            offset + static_cast<int64_t>(begin)};
  }
};

Attempt Send(const Transfer& transfer, const std::shared_ptr<Link>& link) {
  Connection& session = transfer.buffer->LiveSession();
  const std::span<std::byte> host = transfer.host;
  v1::Request request;
  v1::Transfer& message =
      transfer.is_upload ? *request.mutable_upload() : *request.mutable_download();
  message.set_buffer(transfer.buffer->id);
  message.set_offset(transfer.offset);
  message.set_bytes(std::ssize(host));

  Attempt attempt{
      .link = link, .exchange = std::make_shared<Exchange>(), .bytes_total = std::ssize(host)};
  Link::Extras extras;
  if (transfer.segment) {
    message.mutable_host()->set_shared_region(session.RegionOf(*transfer.segment));
    message.mutable_host()->set_begin(host.data() - transfer.segment->bytes().data());
  } else if (session.is_local()) {
    const auto block = session.staging().Allocate(host.size());
    message.mutable_host()->set_shared_region(session.RegionOf(*block->segment));
    message.mutable_host()->set_begin(static_cast<int64_t>(block->offset));
    attempt.held = block;
    if (transfer.is_upload) {
      std::ranges::copy(host, block->data());
    } else {
      attempt.finish = [host, from = block->data()] {
        std::copy_n(from, host.size(), host.data());
      };
    }
  } else if (transfer.is_upload) {
    extras.data = {host};
  } else {
    attempt.exchange->output.Add(host);
  }
  link->Send(request, attempt.exchange, extras);
  return attempt;
}

// Each thread keeps a few chunks in flight, so that copying, sending and the device's work overlap.
void MoveInChunks(const Transfer& transfer, const Progress& progress) {
  Connection& session = transfer.buffer->LiveSession();
  const size_t total = transfer.host.size();
  std::vector<std::shared_ptr<Link>> links;
  if (session.is_local()) {
    links.assign(std::min(ThreadsFor(total / 4), kMaxLanes), session.work());
  } else {
    session.Barrier();
    links = session.Lanes(
        std::clamp<size_t>(total / kBytesPerLane, 1, std::min(kMaxLanes, ThreadsFor(total))) - 1);
    links.push_back(session.work());
  }
  const size_t chunk = session.is_local() ? kLocalChunkBytes : wire::kChunkBytes;
  const size_t window = session.is_local() ? 2 : 6;

  std::atomic<size_t> next = 0;
  std::atomic<int64_t> moved = 0;
  RunOnThreads(links.size(), [&](size_t lane) {
    std::deque<Attempt> flying;
    try {
      while (true) {
        for (size_t begin = 0; flying.size() < window && (begin = next.fetch_add(chunk)) < total;) {
          flying.push_back(Send(transfer.Part(begin, chunk), links[lane]));
        }
        if (flying.empty()) return;
        const Attempt& oldest = flying.front();
        oldest.link->Await(*oldest.exchange);
        if (oldest.finish) oldest.finish();
        moved += oldest.bytes_total;
        flying.pop_front();
        if (lane == 0 && progress) progress(moved, std::ssize(transfer.host));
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
  if (transfer.offset < 0 || transfer.offset > size ||
      std::ssize(transfer.host) > size - transfer.offset) {
    throw Error(Code::kOutOfRange,
                fmt::format("offset: {} bytes from byte {} lie outside a buffer of {}",
                            transfer.host.size(), transfer.offset, size));
  }
  if (session.is_local()) transfer.segment = transfer.buffer->core->arrays.Find(transfer.host);
  if (transfer.segment || transfer.host.size() < kBulkBytes) {
    return WithCheck(Send(transfer, session.work()), transfer);
  }
  MoveInChunks(transfer, progress);
  Attempt finished{.link = session.work(),
                   .exchange = std::make_shared<Exchange>(),
                   .bytes_total = std::ssize(transfer.host)};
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

void MoveAll(const Buffer& buffer, bool is_upload, std::span<std::byte> host,
             const Progress& progress) {
  MoveInChunks({Access::Of(buffer), is_upload, host}, progress);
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
      {state_, true, {const_cast<std::byte*>(from.data()), from.size()}, offset_bytes}, progress);
}

Future Buffer::DownloadAsync(std::span<std::byte> to, int64_t offset_bytes,
                             const Progress& progress) const {
  return client::Submit({state_, false, to, offset_bytes}, progress);
}

}  // namespace kiln
