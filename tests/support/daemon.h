// A private kilnd for a test.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "kiln/client.h"

namespace kiln::test {

// Removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // A forked child leaves the folder alone.
  pid_t owner() const { return owner_; }
  // Replaces a file in one step, and returns its path.
  std::string Write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path path_;
  pid_t owner_ = getpid();
};

struct DaemonOptions {
  // Each as "--name=value". Without --cache-dir, kernels are kept between runs in $KILN_TEST_CACHE,
  // or else in test-cache beside the folder of the programs.
  std::vector<std::string> flags;
  std::map<std::string, std::string> environment;
  // A command that runs kilnd, such as {"oclgrind", "--data-races"}.
  std::vector<std::string> wrapper;
  // Listen on a free port of 127.0.0.1 too.
  bool tcp = false;
};

// Runs the kilnd beside this program on a temporary socket. It dies with this process.
class Daemon {
 public:
  // Returns once the daemon is ready, or throws std::runtime_error with its log.
  explicit Daemon(DaemonOptions options = {});
  ~Daemon();
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  const std::string& address() const { return address_; }
  const std::string& tcp_address() const { return tcp_address_; }
  Client Connect() const { return Client({.address = address_}); }
  pid_t pid() const { return pid_; }
  // All that it has written to stdout and stderr, over all its runs.
  std::string Log() const;

  // Sends the signal, if not 0, and waits. Returns the exit code, or 128 + the fatal signal.
  // A daemon that does not end is killed.
  int Stop(int signal);
  // Starts it again after Stop, on the same addresses.
  void Start();

 private:
  DaemonOptions options_;
  TemporaryFolder folder_;
  std::string address_;
  std::string tcp_address_;
  pid_t pid_ = 0;
};

// A client of one daemon with default options and TCP, which starts on first use and lasts until
// exit.
const Client& SharedClient();
const Daemon& SharedDaemon();

// A program in the folder of this one.
std::filesystem::path ProgramPath(const std::string& name);

}  // namespace kiln::test
