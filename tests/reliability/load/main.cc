// kiln-load ADDRESS SHARED_MEMORY OUTCOMES_FILE PAUSE_MS: runs checked jobs until it is killed.
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "tests/reliability/load/mixed_jobs.h"

int main(int argc, char** argv) {
  using namespace kiln;
  if (argc != 5) return 2;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  test::MixedJobs jobs(Client({.address = argv[1], .shared_memory = argv[2][0] == '1'}), getpid());
  test::Outcomes& outcomes = test::Outcomes::In(argv[3]);
  // SIGUSR1 ends the pauses, so that a kill that follows it lands in a job.
  static volatile sig_atomic_t pause_ms = std::stoi(argv[4]);
  std::signal(SIGUSR1, [](int) { pause_ms = 0; });
  for (;; usleep(pause_ms * 1000)) {
    try {
      ++(jobs.RunAny() ? outcomes.right : outcomes.wrong);
    } catch (const Error& error) {
      ++outcomes.failed;
      std::fprintf(stderr, "%s: %s\n", argv[1], error.what());
    }
  }
}
