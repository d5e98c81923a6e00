#include "client/cpp/connection.h"

#include <array>

namespace kiln::client {

Connection::Connection(LocalLinks links, TokenSource& tokens, std::string token)
    : tokens_(tokens),
      control_(std::move(links.socket)),
      work_(std::move(links.ring)),
      token_(std::move(token)) {}

Connection::Connection(Dialer& dialer, TokenSource& tokens)
    : dialer_(&dialer), tokens_(tokens), token_(tokens.Get()) {
  Dialer::Call call = dialer.Open(token_);
  control_ = work_ = std::move(call.link);
  peer_ = std::move(call.peer);
  v1::Request request;
  request.mutable_open_session();
  session_token_ = control_->Ask(request).session().token();
}

// The session would end when its old token is revoked.
void Connection::RefreshToken() {
  if (!tokens_.may_change()) return;
  std::string token = tokens_.Get();
  const std::lock_guard lock(mutex_);
  if (token == token_) return;
  v1::Request request;
  request.mutable_authenticate()->set_token(token);
  try {
    control_->Ask(request);
    token_ = std::move(token);
    lanes_.clear();
    lanes_tried_ = 0;
  } catch (const Failure&) {
    // The daemon may not know the new token yet.
  }
}

const std::shared_ptr<Link>& Connection::control() {
  RefreshToken();
  return control_;
}

const std::shared_ptr<Link>& Connection::work() {
  RefreshToken();
  return work_;
}

void Connection::Barrier() {
  v1::Request request;
  request.mutable_ping();
  work()->Ask(request);
}

std::vector<std::shared_ptr<Link>> Connection::Lanes(size_t count) {
  const std::lock_guard lock(mutex_);
  std::erase_if(lanes_, [](const auto& lane) { return lane->broken(); });
  v1::Request request;
  request.mutable_open_session()->set_join(session_token_);
  while (lanes_tried_ < count) {
    try {
      // Calls take turns among the replicas, and only one of them has the session.
      constexpr int kMostTurns = 64;
      Dialer::Call call = dialer_->Open(token_, ++lanes_tried_);
      for (int turn = 0; call.peer != peer_ && turn < kMostTurns; ++turn) {
        call = dialer_->Open(token_, lanes_tried_);
      }
      call.link->Ask(request);
      lanes_.push_back(std::move(call.link));
    } catch (const Failure&) {
      // A balancer on the way has chosen another replica.
    }
  }
  return {lanes_.begin(), lanes_.begin() + static_cast<ptrdiff_t>(std::min(count, lanes_.size()))};
}

void Connection::Release(Link& link, v1::Request request) {
  const auto exchange = link.Send(request);
  link.WaitUntil([&] { return exchange->done.load(); });
}

uint64_t Connection::RegionOf(Segment& segment) {
  const std::lock_guard lock(segment.attachment_mutex);
  if (segment.attached_to.lock() == control_) return segment.region;
  v1::Request request;
  request.mutable_attach_region();
  segment.region = control()->Ask(request, std::array{segment.descriptor()}).shared_region();
  segment.attached_to = control_;
  segment.detach = [weak = segment.attached_to, region = segment.region] {
    v1::Request detach;
    detach.mutable_detach_region()->set_shared_region(region);
    if (const auto link = weak.lock()) Release(*link, detach);
  };
  return segment.region;
}

}  // namespace kiln::client
