// A session with one daemon.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/cpp/arena.h"
#include "client/cpp/grpc_link.h"
#include "client/cpp/link.h"
#include "client/cpp/local_link.h"
#include "client/cpp/settings.h"

namespace kiln::client {

// Thread-safe. It never reconnects: its owner makes another.
class Connection {
 public:
  // The most shared memory for copies that is kept between jobs.
  static constexpr size_t kKeptStagingBytes = size_t{512} << 20;

  Connection(LocalLinks links, TokenSource& tokens, std::string token);
  // Opens the session.
  Connection(Dialer& dialer, TokenSource& tokens);

  bool is_local() const { return dialer_ == nullptr; }
  bool broken() const { return control_->broken() || work_->broken(); }

  const std::shared_ptr<Link>& control();
  // For jobs and transfers, in the order in which they must run.
  const std::shared_ptr<Link>& work();
  // Returns once all that was sent for work is queued in the daemon.
  void Barrier();
  // More links to a remote session, on connections of their own. They may be fewer than asked for.
  std::vector<std::shared_ptr<Link>> Lanes(size_t count);
  // For a destructor: gives something back, and ignores errors.
  static void Release(Link& link, v1::Request request);

  // It ends with the connection, as a daemon that was cut off may still write to it.
  Arena& staging() { return staging_; }
  // The id of a segment in this session, which attaches it if need be.
  uint64_t RegionOf(Segment& segment);

 private:
  void RefreshToken();

  Dialer* const dialer_ = nullptr;
  TokenSource& tokens_;
  std::shared_ptr<Link> control_;
  std::shared_ptr<Link> work_;
  std::string session_token_;
  std::string peer_;
  std::mutex mutex_;
  std::string token_;
  std::vector<std::shared_ptr<Link>> lanes_;
  size_t lanes_tried_ = 0;
  Arena staging_{{.kept_bytes = kKeptStagingBytes, .for_children = false}};
};

}  // namespace kiln::client
