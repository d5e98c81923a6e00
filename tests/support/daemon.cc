#include "tests/support/daemon.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <future>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace kiln::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

int FreePort() {
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const bool bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
  close(probe);
  if (!bound) throw std::runtime_error("no free port");
  return ntohs(address.sin_port);
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentWith(std::map<std::string, std::string> variables) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const size_t equals = text.find('=');
    variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) environment.push_back((name + "=").append(value));
  return environment;
}

// The child is killed when the thread that forked it ends, so that thread lasts as long as it does.
pid_t Spawn(std::vector<std::string> command, std::vector<std::string> environment,
            const fs::path& log) {
  const std::vector<char*> arguments = Pointers(command);
  const std::vector<char*> variables = Pointers(environment);
  std::promise<pid_t> started;
  auto result = started.get_future();
  std::thread([&, started = std::move(started)]() mutable {
    const pid_t child = fork();
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      const int output = open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
      dup2(output, STDOUT_FILENO);
      dup2(output, STDERR_FILENO);
      execvpe(arguments[0], arguments.data(), variables.data());
      _exit(127);
    }
    started.set_value(child);
    siginfo_t ended{};
    if (child > 0) TEMP_FAILURE_RETRY(waitid(P_PID, child, &ended, WEXITED | WNOWAIT));
  }).detach();
  const pid_t child = result.get();
  if (child < 0) throw std::runtime_error("cannot start a process");
  return child;
}

bool IsReady(const std::string& address) {
  try {
    Client({.address = address, .shared_memory = true, .reconnect_timeout = 0ms}).Status();
    return true;
  } catch (const Error& error) {
    return error.code() != Code::kUnavailable;
  }
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "kiln-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (owner_ == getpid()) fs::remove_all(path_, ignored);
}

std::string TemporaryFolder::Write(const std::string& name, const std::string& text) const {
  std::ofstream(path_ / ".new", std::ios::binary) << text;
  fs::rename(path_ / ".new", path_ / name);
  return path_ / name;
}

fs::path ProgramPath(const std::string& name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

Daemon::Daemon(DaemonOptions options)
    : options_(std::move(options)), address_("unix:" + (folder_.path() / "kiln.sock").string()) {
  options_.flags.push_back("--listen=" + address_);
  if (options_.tcp) {
    tcp_address_ = "127.0.0.1:" + std::to_string(FreePort());
    options_.flags.push_back("--listen=" + tcp_address_);
  }
  const char* cache = std::getenv("KILN_TEST_CACHE");
  options_.environment.emplace("KILND_CACHE_DIR",
                               cache != nullptr ? cache : ProgramPath("../test-cache"));
  Start();
}

Daemon::~Daemon() {
  if (pid_ != 0 && folder_.owner() == getpid()) Stop(SIGKILL);
}

void Daemon::Start() {
  std::vector<std::string> command = options_.wrapper;
  command.push_back(ProgramPath("kilnd"));
  command.insert(command.end(), options_.flags.begin(), options_.flags.end());
  pid_ = Spawn(command, EnvironmentWith(options_.environment), folder_.path() / "log");
  const auto give_up = std::chrono::steady_clock::now() + 300s;
  while (!IsReady(address_)) {
    siginfo_t ended{};
    waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0 || std::chrono::steady_clock::now() > give_up) {
      const int code = Stop(SIGKILL);
      throw std::runtime_error("kilnd did not start (exit code " + std::to_string(code) + "):\n" +
                               Log());
    }
    std::this_thread::sleep_for(5ms);
  }
}

int Daemon::Stop(int signal) {
  if (pid_ == 0) throw std::logic_error("kilnd is not running");
  if (signal != 0) kill(pid_, signal);
  int status = 0;
  const auto give_up = std::chrono::steady_clock::now() + 90s;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > give_up) kill(pid_, SIGKILL);
    std::this_thread::sleep_for(2ms);
  }
  pid_ = 0;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string Daemon::Log() const {
  std::ostringstream text;
  text << std::ifstream(folder_.path() / "log").rdbuf();
  return text.str();
}

const Daemon& SharedDaemon() {
  static const Daemon daemon({.tcp = true});
  return daemon;
}

const Client& SharedClient() {
  static const Client client = SharedDaemon().Connect();
  return client;
}

}  // namespace kiln::test
