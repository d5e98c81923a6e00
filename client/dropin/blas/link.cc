#include "client/dropin/blas/link.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <string>
#include <thread>
#include <utility>

#include "client/dropin/blas/next.h"

namespace kiln::dropin {
namespace {

// The cost of a job, beyond its arithmetic. These err on the slow side.
constexpr double kJobSeconds = 400e-6;
constexpr double kLocalBytesPerSecond = 8e9;
constexpr double kRemoteBytesPerSecond = 0.5e9;
constexpr double kCompileSeconds = 1;
constexpr double kNewBytesPerSecond = 1.5e9;

// What a good BLAS reaches on one core. Too high a figure only forgoes a gain.
constexpr double kDoubleFlopsPerCore = 60e9;
// The first calls also start threads and touch new memory.
constexpr int kHostCallsToTrust = 3;
// Of a call's time on the host: what it may spend waiting for a plan that is probably cached.
constexpr double kWaitingShare = 0.04;
constexpr int kMaxMisses = 3;
constexpr std::chrono::seconds kRetryAfter{30};
// Up to this size the client's own staging serves.
constexpr size_t kSmallBytes = size_t{256} << 10;

ClientOptions Options() {
  // There is usually another BLAS to go on with, so do not wait long for a daemon to come back.
  if (std::getenv("KILN_RECONNECT_SECONDS") != nullptr) return {};
  return {.reconnect_timeout = std::chrono::seconds(1)};
}

}  // namespace

Link::Link() : client_(Options()) {}

Link& Link::OfThisProcess() {
  // Never destroyed: programs call BLAS from their own destructors.
  static std::atomic<Link*> current = nullptr;
  Link* link = current;
  if (link != nullptr && link->process_ == getpid()) return *link;
  std::unique_ptr<Link> fresh(new Link);
  if (!current.compare_exchange_strong(link, fresh.get())) return *link;
  return *fresh.release();
}

Link::Kind Link::KindOf(const PackedCall& call) {
  const Blas& blas = call.blas();
  int form = 0;
  for (const int flag :
       {static_cast<int>(blas.routine), static_cast<int>(blas.order),
        static_cast<int>(blas.trans_a), static_cast<int>(blas.trans_b), static_cast<int>(blas.side),
        static_cast<int>(blas.uplo), static_cast<int>(blas.diag),
        call.options().scalars.back() == 0.0 ? 1 : 0}) {
    form = form * 4 + flag;
  }
  // The order of magnitude, and whether lines stay aligned.
  const auto size_class = [](int64_t size) {
    return static_cast<int>(std::bit_width(static_cast<uint64_t>(size))) * 2 +
           (size % 4 == 0 ? 1 : 0);
  };
  return {form, static_cast<int>(blas.type), size_class(blas.m), size_class(blas.n),
          size_class(blas.k)};
}

double Link::HostSeconds(const PackedCall& call, double flops) {
  static const double cores = std::max(std::thread::hardware_concurrency(), 1U);
  const bool single = call.blas().type == Type::kF32 || call.blas().type == Type::kC64;
  const std::scoped_lock lock(mutex_);
  const Experience& known = kinds_[KindOf(call)];
  if (known.host_calls >= kHostCallsToTrust) return flops / known.best_host_rate;
  return flops / (cores * kDoubleFlopsPerCore * (single ? 2 : 1));
}

void Link::NoteHostCall(const Kind& kind, double flops_per_second) {
  const std::scoped_lock lock(mutex_);
  Experience& known = kinds_[kind];
  known.host_calls = std::min(known.host_calls + 1, kHostCallsToTrust);
  known.best_host_rate = std::max(known.best_host_rate, flops_per_second);
}

bool Link::Pays(const PackedCall& call, double host_seconds) {
  const Kind kind = KindOf(call);
  const size_t bytes = call.block_bytes();
  std::unique_lock lock(mutex_);
  const Experience& known = kinds_[kind];
  const auto gain = [&] {
    return host_seconds - kJobSeconds -
           static_cast<double>(call.moved_bytes()) /
               (local_ ? kLocalBytesPerSecond : kRemoteBytesPerSecond);
  };
  const auto promising = [&] { return accelerated_ && known.misses < kMaxMisses && gain() > 0; };
  if (!promising()) return false;
  if (known.baked && block_.size() >= bytes) return true;

  const double setup_seconds =
      (known.baked ? 0 : kCompileSeconds) + static_cast<double>(bytes) / kNewBytesPerSecond;
  if (gain() > setup_seconds) {
    lock.unlock();
    Prepare(call.blas(), call.options(), kind, bytes);
    lock.lock();
    return known.baked && promising();
  }
  if (preparing_.valid() &&
      preparing_.wait_for(Clock::duration::zero()) == std::future_status::timeout) {
    return false;
  }
  preparing_ = std::async(std::launch::async, &Link::Prepare, this, call.blas(), call.options(),
                          kind, bytes);
  // The libraries under the client must not be torn down while that thread uses them.
  static const int registered = std::atexit([] {
    Link& link = OfThisProcess();
    std::unique_lock exiting(link.mutex_);
    link.accelerated_ = false;
    const std::shared_future<void> last = link.preparing_;
    exiting.unlock();
    if (last.valid()) last.wait();
  });
  static_cast<void>(registered);
  const std::shared_future<void> preparing = preparing_;
  lock.unlock();
  preparing.wait_for(std::chrono::duration<double>(kWaitingShare * host_seconds));
  lock.lock();
  return known.baked && block_.size() >= bytes && promising();
}

void Link::Prepare(const Blas& blas, const JobOptions& options, Kind kind, size_t bytes) {
  try {
    const bool accelerated = std::ranges::none_of(
        client_.Devices(), [](const DeviceInfo& device) { return device.family == "cpu"; });
    const bool local = client_.IsLocal();
    if (accelerated) {
      client_.Describe(blas, options, {.bake = true});
      KeepBlock(TakeBlock(bytes));
    }
    const std::scoped_lock lock(mutex_);
    accelerated_ = accelerated_ && accelerated;
    local_ = local;
    kinds_[kind].baked = accelerated;
  } catch (const std::exception& error) {
    NoteFailure(error);
    const std::scoped_lock lock(mutex_);
    retry_at_ = Clock::now() + kRetryAfter;
  }
}

SharedArray<std::byte> Link::TakeBlock(size_t bytes) {
  {
    const std::scoped_lock lock(mutex_);
    SharedArray<std::byte> kept = std::exchange(block_, {});
    if (kept.size() >= bytes) return kept;
  }
  SharedArray<std::byte> block = client_.AllocateShared<std::byte>(bytes);
  // Takes the page faults now, which is often in the background.
  constexpr size_t kPageBytes = 4096;
  for (size_t page = 0; page < bytes; page += kPageBytes) block[page] = {};
  return block;
}

void Link::KeepBlock(SharedArray<std::byte> block) {
  const std::scoped_lock lock(mutex_);
  if (block.size() > block_.size()) std::swap(block, block_);
}

bool Link::Reachable() {
  const std::scoped_lock lock(mutex_);
  return Clock::now() >= retry_at_;
}

void Link::Run(const PackedCall& call, double host_seconds) {
  const bool shared = call.block_bytes() > kSmallBytes;
  std::vector<std::byte> small(shared ? 0 : call.block_bytes());
  SharedArray<std::byte> block = shared ? TakeBlock(call.block_bytes()) : SharedArray<std::byte>();
  const Clock::time_point start = Clock::now();
  call.Run(client_, shared ? block.span() : std::span(small));
  const std::chrono::duration<double> taken = Clock::now() - start;
  KeepBlock(std::move(block));
  if (host_seconds == 0) return;
  const std::scoped_lock lock(mutex_);
  int& misses = kinds_[KindOf(call)].misses;
  misses = taken.count() > host_seconds ? misses + 1 : 0;
}

void Link::NoteFailure(const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  const bool lost = known != nullptr && known->code() == Code::kUnavailable;
  const std::scoped_lock lock(mutex_);
  if (lost) retry_at_ = Clock::now() + kRetryAfter;
  if (std::exchange(said_.at(lost ? 1 : 0), true)) return;
  Say(std::string(lost ? "the daemon is out of reach" : "the daemon could not run a call") +
      ", so the next BLAS takes over: " + error.what());
}

void HostStopwatch::Start(Link& link, const PackedCall& call, double flops) {
  link_ = &link;
  kind_ = Link::KindOf(call);
  flops_ = flops;
  start_ = Link::Clock::now();
}

void HostStopwatch::Stop() const {
  link_->NoteHostCall(kind_,
                      flops_ / std::chrono::duration<double>(Link::Clock::now() - start_).count());
}

}  // namespace kiln::dropin
