// Jobs of several kinds on fresh data, with every element of every result checked.
#pragma once

#include <atomic>
#include <complex>
#include <random>
#include <span>

#include "kiln/client.h"

namespace kiln::test {

class MixedJobs {
 public:
  enum Kind : uint8_t { kFft, kGemm, kManyFutures, kSharedArrays, kDeviceBuffers, kKinds };
  // Those before it bring all their data, so the client may repeat them.
  static constexpr Kind kFirstWithSession = kSharedArrays;

  MixedJobs(Client client, uint64_t seed) : client_(std::move(client)), random_(seed) {}

  // Whether the result was right. Throws kiln::Error.
  bool Run(Kind kind);
  bool RunAny(Kind before = kKinds) { return Run(static_cast<Kind>(random_() % before)); }
  bool Transform(int64_t length, int64_t batch);

 private:
  using Value = std::complex<float>;

  bool Multiply();
  bool ManyFutures();
  bool SharedArrays();
  bool DeviceBuffers();
  std::vector<Value> Fresh(size_t count);

  Client client_;
  std::mt19937_64 random_;
};

// Shared by many processes.
struct Outcomes {
  std::atomic<int64_t> right;
  std::atomic<int64_t> wrong;
  std::atomic<int64_t> failed;

  // The file is created if need be, and stays mapped.
  static Outcomes& In(const std::string& file);
};

}  // namespace kiln::test
