#include "client/cpp/local_link.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <thread>

#include "client/cpp/fork.h"
#include "proto/local/ring.h"
#include "proto/local/socket.h"

namespace kiln::client {
namespace {

using namespace std::chrono_literals;

// How often a sleeper looks whether the daemon is still there.
constexpr Clock::duration kCheckInterval = 50ms;

Failure Lost() {
  return {Failure::Kind::kLost, Code::kUnavailable, "the connection to the daemon was lost"};
}

Clock::duration NextWait(Clock::time_point deadline) {
  if (deadline == kNever) return kCheckInterval;
  return std::clamp(deadline - Clock::now(), Clock::duration::zero(), kCheckInterval);
}

class SocketLink final : public Link {
 public:
  explicit SocketLink(local::Descriptor socket) : Link(kCapacity), socket_(std::move(socket)) {
    CloseInChildren(socket_.get(), true);
  }
  ~SocketLink() override {
    CloseInChildren(socket_.get(), false);
    shutdown(socket_.get(), SHUT_RDWR);
  }
  int socket() const { return socket_.get(); }

 private:
  // Below what the daemon takes before it stops reading.
  static constexpr size_t kCapacity = 512;

  bool Write(const v1::Request& request, const wire::Payload& data,
             std::span<const int> descriptors, Exchange& /*exchange*/) override {
    if (local::SendFrame(socket(), wire::Head(request, wire::SizeOf(data)), data, descriptors))
      return true;
    shutdown(socket(), SHUT_RDWR);
    return false;
  }

  bool Pump(Clock::time_point deadline) override {
    pollfd readable{.fd = socket(), .events = POLLIN};
    if (deadline != kNever && poll(&readable, 1, static_cast<int>(NextWait(deadline) / 1ms)) <= 0)
      return false;
    std::string frame;
    std::vector<local::Descriptor> none;
    v1::Response response;
    if (local::ReceiveFrame(socket(), frame, none) && response.ParseFromString(frame)) {
      Deliver(response, {});
      return true;
    }
    shutdown(socket(), SHUT_RDWR);
    Break(Lost());
    return false;
  }

  local::Descriptor socket_;
};

class RingLink final : public Link {
 public:
  RingLink(std::shared_ptr<SocketLink> socket, local::Mapping memory, local::Descriptor doorbell)
      : Link(local::kRingSlots),
        socket_(std::move(socket)),
        memory_(std::move(memory)),
        doorbell_(std::move(doorbell)),
        ring_(*reinterpret_cast<local::RingMemory*>(memory_.bytes().data()), doorbell_.get()) {}

 private:
  static constexpr uint64_t kWritten = uint64_t{1} << 32;

  bool Write(const v1::Request& request, const wire::Payload& /*data*/,
             std::span<const int> /*descriptors*/, Exchange& exchange) override {
    request.SerializeToString(&bytes_);
    exchange.position = kWritten | ring_.PositionAfter(bytes_.size());
    for (std::string_view rest = ring_.Write(bytes_); !rest.empty(); rest = ring_.Write(rest)) {
      if (local::HasHungUp(socket_->socket())) return false;
      std::this_thread::sleep_for(20us);
    }
    return true;
  }

  bool Pump(Clock::time_point deadline) override {
    // Completions may still come between the wait and the hang-up.
    const bool gone = !ring_.Await(NextWait(deadline)) && local::HasHungUp(socket_->socket());
    bool progressed = false;
    for (; const auto completion = ring_.Read(); progressed = true) {
      std::optional<Failure> failure;
      if (completion->code != 0) {
        failure = Failure::Answer(completion->code, std::string(completion->message),
                                  completion->draining);
      }
      Complete(completion->id, failure);
    }
    if (gone) Break(Lost());
    return progressed;
  }

  bool NeverStarted(const Exchange& exchange) const override {
    return exchange.position == 0 || !ring_.WasTaken(static_cast<uint32_t>(exchange.position));
  }

  const std::shared_ptr<SocketLink> socket_;
  local::Mapping memory_;
  local::Descriptor doorbell_;
  local::RingClient ring_;
  std::string bytes_;
};

}  // namespace

LocalLinks OpenLocalLinks(const std::string& path, const std::string& token) {
  local::Descriptor descriptor = local::Connect(path);
  if (!descriptor) {
    const int error = errno;
    const std::string message =
        fmt::format("cannot reach kilnd at unix:{}: {}", path, std::strerror(error));
    if (error == EACCES) throw Error(Code::kPermissionDenied, message);
    throw Failure(Failure::Kind::kNotStarted, Code::kUnavailable,
                  message + ". Start kilnd, or set KILN_ADDRESS to where it listens.");
  }
  const auto socket = MakeProcessLocal<SocketLink>(std::move(descriptor));
  if (!local::SendPreface(socket->socket()) || !local::ReceivePreface(socket->socket())) return {};

  v1::Request request;
  if (!token.empty()) {
    request.mutable_authenticate()->set_token(token);
    socket->Ask(request);
  }
  request.mutable_open_session();
  socket->Ask(request);

  const local::Descriptor memfd = local::CreateSealedMemory(sizeof(local::RingMemory));
  local::Mapping memory = local::Mapping::Shared(memfd.get(), sizeof(local::RingMemory));
  local::Descriptor doorbell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!memory || !doorbell) {
    throw Error(Code::kResourceExhausted,
                fmt::format("cannot make a ring: {}", std::strerror(errno)));
  }
  madvise(memory.bytes().data(), memory.bytes().size(), MADV_DONTFORK);
  request.mutable_attach_ring();
  try {
    socket->Ask(request, std::array{memfd.get(), doorbell.get()});
  } catch (const Failure& failure) {
    if (failure.code() == Code::kInvalidArgument) return {};
    throw;
  }
  return {socket, MakeProcessLocal<RingLink>(socket, std::move(memory), std::move(doorbell))};
}

}  // namespace kiln::client
