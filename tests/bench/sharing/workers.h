// Client processes that each do one kind of work until they are told to stop.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::bench {

inline constexpr std::string_view kWorkerCommand = "--worker";
inline constexpr int64_t kSmallLength = 1024;

enum class Work : uint8_t {
  // One small transform at a time, from host memory to host memory.
  kPlain,
  kShared,
  kStream,
  kCufft,
  // As many bytes there and back on a bare gRPC stream.
  kEcho,
  kEchoServer,
  kSaturate,
  kCompile,
};

struct Assignment {
  Work work = Work::kPlain;
  int tenant = 0;
};

struct Tally {
  int64_t jobs = 0;
  int64_t errors = 0;
  // To the first result.
  double seconds_from_spawn = 0;
  double seconds_from_main = 0;
  // Each bucket is 1% wider than the one before.
  std::array<uint32_t, 2048> latencies{};

  void Record(double seconds);
  void Add(const Tally& other);
  double Microseconds(double quantile) const;
};

std::string TokenOf(int tenant);

class Workers {
 public:
  // Returns once each has its first result. Throws if one ends before that.
  Workers(const std::string& address, const std::vector<Assignment>& assignments,
          int64_t bulk_bytes);
  ~Workers();
  Workers(const Workers&) = delete;

  // Lets them run, and counts the jobs of that time. Only once.
  std::vector<Tally> Measure(double seconds);

 private:
  void Stop();

  struct Board* board_;
  std::vector<pid_t> processes_;
};

// The main function of a worker.
int RunWorker(const std::string& descriptor, int index);

}  // namespace kiln::bench
