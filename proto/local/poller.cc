#include "proto/local/poller.h"

#include <linux/magic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "proto/local/spin.h"

namespace kiln::local {
namespace {

// Edge-triggered, so that the daemon never has to read a client's descriptor.
bool Watch(int epoll, int doorbell) {
  // Polling a file could wait for its file system, which the client may run.
  struct statfs system {};
  if (fstatfs(doorbell, &system) != 0 || system.f_type != ANON_INODE_FS_MAGIC) return false;
  epoll_event event{.events = EPOLLIN | EPOLLET};
  return epoll_ctl(epoll, EPOLL_CTL_ADD, doorbell, &event) == 0;
}

}  // namespace

Poller::Poller(bool (*chores)())
    : chores_(chores), epoll_(epoll_create1(EPOLL_CLOEXEC)), wake_(eventfd(0, EFD_CLOEXEC)) {
  if (!Watch(epoll_.get(), wake_.get())) {
    throw std::system_error(errno, std::generic_category(), "cannot poll rings");
  }
  thread_ = std::thread([this] { Run(); });
}

Poller::~Poller() {
  stopping_ = true;
  eventfd_write(wake_.get(), 1);
  thread_.join();
}

std::unique_lock<std::mutex> Poller::LockFromOutside() {
  ++waiting_outside_;
  std::unique_lock lock(mutex_);
  --waiting_outside_;
  return lock;
}

bool Poller::Add(RingServer& ring, int doorbell, Listener& listener) {
  if (!Watch(epoll_.get(), doorbell)) return false;
  const auto lock = LockFromOutside();
  entries_.push_back({&ring, doorbell, &listener});
  eventfd_write(wake_.get(), 1);
  return true;
}

void Poller::Remove(const RingServer& ring) {
  const auto lock = LockFromOutside();
  const auto entry = std::ranges::find(entries_, &ring, &Entry::ring);
  if (entry == entries_.end()) return;
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, entry->doorbell, nullptr);
  entries_.erase(entry);
}

void Poller::Run() {
  constexpr std::chrono::microseconds kSpin{200};
  bool has_chores = chores_();
  const auto work = [&] {
    const bool swept = !stopping_ && Sweep();
    const bool had_chores = std::exchange(has_chores, chores_());
    return swept || had_chores != has_chores;
  };
  // A client that gets an answer is likely to ask again at once.
  const auto await_answer = [&] {
    const uint32_t due = Unanswered();
    return due > 0 && SpinWhileAlone(kLongSpin, [&] { return work() || Unanswered() != due; });
  };
  while (!stopping_ || has_chores) {
    if (SpinUntil(kSpin, work)) continue;
    if (has_chores) {
      std::this_thread::yield();
    } else if (!await_answer()) {
      Sleep();
    }
  }
}

uint32_t Poller::Unanswered() {
  const std::lock_guard lock(mutex_);
  uint32_t count = 0;
  for (const Entry& entry : entries_) count += entry.ring->Unanswered();
  return count;
}

// One request from each ring, so that none can starve the others.
bool Poller::Sweep() {
  if (waiting_outside_ > 0) return false;
  const std::lock_guard lock(mutex_);
  bool any = false;
  for (const Entry& entry : entries_) {
    bool busy = false;
    if (const auto request = entry.ring->Take(busy)) entry.listener->OnRequest(*request);
    if (busy && entry.ring->broken()) entry.listener->OnBroken();
    any |= busy;
  }
  return any;
}

void Poller::Sleep() {
  std::unique_lock lock(mutex_);
  for (const Entry& entry : entries_) entry.ring->SetAsleep(true);
  if (std::ranges::none_of(entries_, [](const Entry& entry) { return entry.ring->HasWork(); })) {
    lock.unlock();
    std::array<epoll_event, 64> events{};
    if (!stopping_) epoll_wait(epoll_.get(), events.data(), events.size(), -1);
    lock.lock();
  }
  for (const Entry& entry : entries_) entry.ring->SetAsleep(false);
}

}  // namespace kiln::local
