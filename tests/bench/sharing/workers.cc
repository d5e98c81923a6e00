#include "tests/bench/sharing/workers.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <thread>

#include "tests/bench/sharing/jobs.h"
#include "tests/bench/timing.h"
#include "tests/support/daemon.h"

namespace kiln::bench {

// Shared by the benchmark and its workers.
struct Board {
  enum Stage : uint8_t { kStarting, kWarming, kCounting, kOver };
  struct alignas(64) Place {
    Assignment assignment;
    double spawned_at;
    Tally tally;
  };
  std::array<char, 256> address;
  int64_t bulk_bytes;
  std::atomic<Stage> stage;
  std::atomic<size_t> ready;
  std::array<Place, 256> places;
};

namespace {

constexpr double kShortest = 1e-6;
constexpr double kGrowth = 1.01;

Board* MapBoard(int descriptor) {
  void* memory = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return static_cast<Board*>(memory);
}

void Sleep(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

}  // namespace

void Tally::Record(double seconds) {
  ++jobs;
  const double bucket = std::log(seconds / kShortest) / std::log(kGrowth);
  ++latencies[std::clamp<double>(bucket, 0, latencies.size() - 1)];
}

void Tally::Add(const Tally& other) {
  jobs += other.jobs;
  errors += other.errors;
  for (size_t i = 0; i < latencies.size(); ++i) latencies[i] += other.latencies[i];
}

double Tally::Microseconds(double quantile) const {
  size_t bucket = 0;
  for (int64_t below = latencies[0]; below < quantile * jobs;) below += latencies[++bucket];
  return jobs > 0 ? kShortest * std::pow(kGrowth, bucket + 0.5) * 1e6 : NAN;
}

std::string TokenOf(int tenant) { return fmt::format("token-of-benchmark-tenant-{}", tenant); }

Workers::Workers(const std::string& address, const std::vector<Assignment>& assignments,
                 int64_t bulk_bytes) {
  const int descriptor = memfd_create("board", 0);
  if (ftruncate(descriptor, sizeof(Board)) != 0) {
    throw std::system_error(errno, std::generic_category(), "memfd");
  }
  board_ = MapBoard(descriptor);
  address.copy(board_->address.data(), board_->address.size() - 1);
  board_->bulk_bytes = bulk_bytes;
  for (size_t i = 0; i < assignments.size(); ++i) {
    std::array<std::string, 4> words = {test::ProgramPath("kiln-bench"),
                                        std::string(kWorkerCommand), std::to_string(descriptor),
                                        std::to_string(i)};
    const std::array<char*, 5> arguments = {words[0].data(), words[1].data(), words[2].data(),
                                            words[3].data()};
    board_->places.at(i) = {assignments[i], Now()};
    pid_t process = 0;
    if (posix_spawn(&process, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0)
      break;
    processes_.push_back(process);
  }
  close(descriptor);
  const auto has_ended = [](pid_t process) { return waitpid(process, nullptr, WNOHANG) != 0; };
  for (; board_->ready < assignments.size(); Sleep(0.002)) {
    std::erase_if(processes_, has_ended);
    if (processes_.size() == assignments.size()) continue;
    Stop();
    throw std::runtime_error("a worker could not start");
  }
}

void Workers::Stop() {
  for (pid_t process : processes_) kill(process, SIGKILL);
  for (pid_t process : processes_) waitpid(process, nullptr, 0);
  munmap(board_, sizeof(Board));
}

Workers::~Workers() { Stop(); }

std::vector<Tally> Workers::Measure(double seconds) {
  board_->stage = Board::kWarming;
  Sleep(seconds / 4);
  board_->stage = Board::kCounting;
  Sleep(seconds);
  board_->stage = Board::kOver;
  Sleep(0.002);
  std::vector<Tally> tallies;
  for (pid_t process : processes_) {
    siginfo_t ended = {};
    waitid(P_PID, process, &ended, WEXITED | WNOHANG | WNOWAIT);
    tallies.push_back(board_->places[tallies.size()].tally);
    tallies.back().errors += ended.si_pid != 0;
  }
  return tallies;
}

int RunWorker(const std::string& descriptor, int index) {
  const double started_at = Now();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Board& board = *MapBoard(std::stoi(descriptor));
  auto& [assignment, spawned_at, tally] = board.places.at(index);
  const std::function<bool()> job = MakeJob(assignment, board.address.data(), board.bulk_bytes);
  tally.errors += !job();
  tally.seconds_from_main = Now() - started_at;
  tally.seconds_from_spawn = Now() - spawned_at;
  ++board.ready;
  while (board.stage == Board::kStarting) Sleep(0.01);
  for (double before = Now(); board.stage != Board::kOver;) {
    tally.errors += !job();
    const double after = Now();
    if (board.stage == Board::kCounting) tally.Record(after - before);
    before = after;
  }
  pause();
  return 0;
}

}  // namespace kiln::bench
