#include "client/cpp/core.h"

#include <algorithm>
#include <thread>

#include "client/cpp/operation.h"
#include "proto/local/socket.h"

namespace kiln::client {

using namespace std::chrono_literals;

bool Core::IsInherited() const { return born_ != Generation(); }

std::shared_ptr<Connection> Core::LocalSession() {
  if (!*options.shared_memory || !options.address.starts_with("unix:")) return nullptr;
  const std::lock_guard lock(connect_mutex_);
  if (tunnelled_) return nullptr;
  if (session_ && session_->is_local() && !session_->broken()) return session_;
  std::string token = tokens_.Get();
  LocalLinks links = OpenLocalLinks(*local::SocketPathOf(options.address), token);
  if (links.ring) {
    has_connected_ = true;
    return session_ = MakeProcessLocal<Connection>(std::move(links), tokens_, std::move(token));
  }
  // A daemon that died in the handshake looks like a tunnel, until gRPC fails too.
  v1::Request ping;
  ping.mutable_ping();
  dialer_.Open(token).link->Ask(ping);
  tunnelled_ = true;
  return nullptr;
}

std::shared_ptr<Connection> Core::Session() {
  if (auto session = LocalSession()) return session;
  const std::lock_guard lock(connect_mutex_);
  if (!session_ || session_->broken()) session_ = MakeProcessLocal<Connection>(dialer_, tokens_);
  has_connected_ = true;
  return session_;
}

std::shared_ptr<Link> Core::AnyLink(bool exclusive) {
  if (const auto session = LocalSession()) return session->control();
  const std::string token = tokens_.Get();
  std::shared_ptr<Link> retired;
  std::unique_lock lock(mutex_);
  if (!exclusive && reused_ && !reused_->broken() && reused_token_ == token &&
      Clock::now() < reuse_until_) {
    return reused_;
  }
  lock.unlock();
  Dialer::Call call = dialer_.Open(token);
  has_connected_ = true;
  lock.lock();

  const auto now = Clock::now();
  if (call.peer != last_peer_) {
    last_peer_ = call.peer;
    same_peer_since_ = now;
    same_peer_count_ = 0;
    retired = std::move(reused_);
  }
  // Trust grows with the time that it has held, as other replicas may still be connecting.
  if (!exclusive && ++same_peer_count_ > 3) {
    retired = std::exchange(reused_, call.link);
    reused_token_ = token;
    reuse_until_ = now + std::min<Clock::duration>((now - same_peer_since_) / 2, 1s);
  }
  return call.link;
}

void Core::Avoid(const Link& link) {
  const std::lock_guard lock(mutex_);
  if (reused_.get() == &link) reuse_until_ = {};
}

void Core::Track(const std::shared_ptr<Operation>& operation) {
  const std::lock_guard lock(mutex_);
  if (tracked_.size() == tracked_.capacity()) {
    std::erase_if(tracked_, [](const auto& tracked) { return tracked.expired(); });
    tracked_.reserve(2 * tracked_.size() + 16);
  }
  tracked_.push_back(operation);
}

bool Core::Reap(const Adopted& adopted) {
  if (!adopted.exchange->done) return false;
  const std::optional<Failure>& failure = adopted.exchange->failure;
  if (failure && failure->EndsSession()) {
    dropped_with_session_ = true;
  } else if (!dropped_error_) {
    dropped_error_ = failure;
  }
  return true;
}

void Core::Adopt(std::shared_ptr<Link> link, std::shared_ptr<Exchange> exchange) {
  const std::lock_guard lock(mutex_);
  adopted_.push_back({std::move(link), std::move(exchange)});
  while (!adopted_.empty() && Reap(adopted_.front())) adopted_.pop_front();
}

void Core::NoteDroppedError(const Error& error, bool with_session) {
  const std::lock_guard lock(mutex_);
  dropped_with_session_ |= with_session;
  if (!with_session && !dropped_error_) dropped_error_ = error;
}

void Core::ThrowDroppedError() {
  const std::lock_guard lock(mutex_);
  std::erase_if(adopted_, [&](const Adopted& adopted) { return Reap(adopted); });
  if (const auto error = std::exchange(dropped_error_, std::nullopt)) throw Error(*error);
}

void Core::Synchronize() {
  std::unique_lock lock(mutex_);
  const auto tracked = tracked_;
  lock.unlock();
  for (const auto& weak : tracked) {
    if (const auto operation = weak.lock()) operation->Wait(kNever);
  }
  lock.lock();
  const auto adopted = adopted_;
  lock.unlock();
  for (const Adopted& dropped : adopted) {
    dropped.link->WaitUntil([&] { return dropped.exchange->done.load(); });
  }
  ThrowDroppedError();
  lock.lock();
  if (std::exchange(dropped_with_session_, false)) throw BufferGone();
}

std::shared_ptr<const v1::Description> Core::FindUses(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto entry = uses_.find(key);
  return entry == uses_.end() ? nullptr : entry->second;
}

void Core::StoreUses(const std::string& key, std::shared_ptr<const v1::Description> uses) {
  constexpr size_t kMaxEntries = 4096;
  const std::lock_guard lock(mutex_);
  if (uses_.size() == kMaxEntries) uses_.clear();
  uses_[key] = std::move(uses);
}

Handle::Handle(ClientOptions options)
    : options_(Complete(std::move(options))),
      owner_(MakeProcessLocal<Core>(options_)),
      core_(owner_.get()) {}

Core& Handle::core() {
  if (core_.load()->IsInherited()) {
    const std::lock_guard lock(ForkMutex());
    if (owner_->IsInherited()) owner_ = MakeProcessLocal<Core>(options_);
    core_ = owner_.get();
  }
  return *core_;
}

bool Retrier::Again(const Failure& failure, bool repeatable) {
  // A request that brings down one daemon after another must not go on for ever.
  constexpr int kMaxLosses = 5;
  if (failure.code() != Code::kUnavailable || !core_.has_connected()) return false;
  if (failure.kind == Failure::Kind::kAnswer || failure.kind == Failure::Kind::kLost) {
    if (!repeatable || lost_device_ || ++losses_ > kMaxLosses) return false;
    // A device that hangs gives no answer: its daemon just ends, after a second or more.
    if (Clock::now() - tried_at_ >= 1s && std::exchange(may_have_hung_, true)) return false;
    lost_device_ = failure.kind == Failure::Kind::kAnswer;
    give_up_at_.reset();
  }
  const auto now = Clock::now();
  if (give_up_at_ && now >= *give_up_at_) return false;
  if (!give_up_at_) give_up_at_ = now + *core_.options.reconnect_timeout;
  std::this_thread::sleep_for(pause_);
  pause_ = std::min(2 * pause_ + 1ms, 100ms);
  tried_at_ = Clock::now();
  return true;
}

v1::Response AskAny(Core& core, const v1::Request& request) {
  const auto link = core.AnyLink();
  try {
    return link->Ask(request);
  } catch (const Failure& failure) {
    if (failure.code() == Code::kUnavailable) core.Avoid(*link);
    throw;
  }
}

}  // namespace kiln::client
