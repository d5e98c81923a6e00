// Small jobs on host memory. A launch costs more than such a job, so all that wait go in together.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <vector>

#include "server/cache/brief_mutex.h"
#include "server/schedule/parcel.h"

namespace kiln::schedule {

bool FitsLane(const JobOperation& job);

// Thread-safe. Submitters pack one parcel while another is on the device. One thread launches them
// all, as NVIDIA's driver takes one call at a time, and is twice as slow on a core that is cold.
class Lane {
 public:
  static constexpr int kParcels = 12;

  // The mailbox holds kParcels. With a `spin` of 0 the lane's thread delivers everything.
  Lane(Station& station, Worker& worker, runtime::Queue::Mailbox mailbox,
       std::chrono::microseconds spin);

  void Add(std::shared_ptr<JobOperation> job);
  // Launches parcels until Close.
  void Run();
  void Close();

  // Ends those of the courier's jobs in a launched parcel that are done.
  Parcel::Delivery Deliver(Parcel& parcel, const Courier* courier);

 private:
  using Lock = std::unique_lock<cache::BriefMutex>;
  struct Waiting {
    std::shared_ptr<JobOperation> job;
    Courier* courier = nullptr;
  };

  bool HasRoom() const { return !idle_.empty() && idle_.front()->HasRoom(); }
  void Pack(Waiting waiting, Lock& lock);
  void PackBacklog(Lock& lock);
  void Signal();
  Parcel* Seal();
  void Settle();
  void Recycle(Parcel& parcel);

  Station& station_;
  Worker& worker_;
  const runtime::Queue::Mailbox mailbox_;
  const std::chrono::microseconds spin_;
  std::deque<Parcel> parcels_;
  // Jobs that found no room. Until they have gone, no other passes them.
  FairQueue<Waiting> backlog_{std::chrono::microseconds(0)};
  std::condition_variable_any wake_;
  // Counts of parcels, for the lane's thread.
  int64_t launched_ = 0;
  int64_t settled_ = 0;

  alignas(64) cache::BriefMutex mutex_;
  bool asleep_ = false;
  bool closed_ = false;
  // The first is being packed.
  std::deque<Parcel*> idle_;
  // Delivered, but its kernel is known to have stopped only once a later one's results are there.
  Parcel* resting_ = nullptr;
  alignas(64) std::atomic<bool> signalled_ = false;
};

}  // namespace kiln::schedule
