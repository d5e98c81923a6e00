// kilnd: starts the server, and stops it on a signal or a lost device.
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "client/cases/case.h"
#include "kernels/core/status.h"
#include "server/auth/text_lines.h"
#include "server/kilnd/logging.h"
#include "server/kilnd/settings.h"
#include "server/metrics/exporter.h"
#include "server/service/server.h"

namespace kiln::daemon {
namespace {

using namespace std::chrono_literals;

constexpr int kDeviceLostSignal = SIGUSR1;
std::atomic<bool> device_lost = false;

// Call it before any thread starts, as threads inherit the mask.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, kDeviceLostSignal}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

absl::Status PreloadLine(service::Server& server, const std::string& line) {
  if (line.starts_with('{')) return server.PreloadJson(line);
  try {
    // A transform without a batch count is baked for one item and for many.
    for (const Case& parsed : {ParseCase(line, 1), ParseCase(line)}) {
      KILN_RETURN_IF_ERROR(server.Preload(parsed.problem, parsed.batch));
    }
  } catch (const std::invalid_argument& error) {
    return absl::InvalidArgumentError(error.what());
  }
  return absl::OkStatus();
}

bool IsStopPending() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1;
}

absl::Status Preload(service::Server& server, const std::string& path) {
  std::ifstream file(path);
  const auto lines = auth::ReadLines(file);
  if (!lines.ok())
    return Invalid("--preload", "{}: {}", path, std::string(lines.status().message()));
  for (int number = 0; const absl::string_view text : *lines) {
    ++number;
    if (IsStopPending()) return absl::OkStatus();
    const auto line = absl::StripAsciiWhitespace(text.substr(0, text.find('#')));
    if (line.empty()) continue;
    if (const absl::Status status = PreloadLine(server, std::string(line)); !status.ok()) {
      return Invalid("--preload", "{}, line {}: {}", path, number, std::string(status.message()));
    }
  }
  return absl::OkStatus();
}

// Skips destructors, which would wait for a device that may never answer.
[[noreturn]] void ExitNow(int code) {
  spdlog::default_logger()->flush();
  _exit(code);
}

absl::Status Run(Settings settings) {
  const sigset_t signals = BlockStopSignals();
  RaiseDescriptorLimit();
  SetUpLogging(settings.log_format, settings.log_level);

  metrics::Timings timings;
  if (!settings.metrics_address.empty()) {
    settings.engine.on_timing = std::bind_front(&metrics::Timings::Observe, &timings);
  }
  settings.engine.on_device_lost = [](const std::string& reason) {
    spdlog::error("device lost: {}", reason);
    device_lost = true;
    kill(getpid(), kDeviceLostSignal);
  };
  settings.service.auth.warn = [](const std::string& fault) { spdlog::warn("{}", fault); };
  KILN_ASSIGN_OR_RETURN(const auto server,
                        service::Server::Start(settings.service, std::move(settings.engine)));
  for (int index = 0; const DeviceSpec& device : server->engine().devices()) {
    spdlog::info("device {}: {}", index++, device.name);
  }
  if (settings.service.insecure)
    spdlog::warn("--insecure: TCP is allowed without TLS and credentials");

  std::unique_ptr<metrics::Exporter> exporter;
  if (!settings.metrics_address.empty()) {
    KILN_ASSIGN_OR_RETURN(
        exporter, metrics::Exporter::Start(settings.metrics_address,
                                           {.timings = &timings,
                                            .stats = [&] { return server->engine().Stats(); },
                                            .serving = [&] { return server->IsServing(); },
                                            .devices = server->engine().devices()}));
    spdlog::info("metrics on port {}", exporter->port());
  }
  if (!settings.preload_file.empty()) KILN_RETURN_IF_ERROR(Preload(*server, settings.preload_file));
  if (!IsStopPending()) {
    server->SetReady();
    spdlog::info("ready on {}", absl::StrJoin(server->addresses(), ", "));
  }

  int signal = 0;
  do {
    sigwait(&signals, &signal);
  } while (signal == kDeviceLostSignal && !device_lost);
  if (device_lost) {
    // Long enough for the errors and the change of health to reach the clients.
    std::this_thread::sleep_for(250ms);
    ExitNow(1);
  }
  spdlog::info("draining");
  if (!server->Drain(settings.drain)) {
    spdlog::warn("stopping with requests unanswered after {} s", settings.drain.count());
    ExitNow(0);
  }
  if (device_lost) ExitNow(1);
  spdlog::info("stopped");
  return absl::OkStatus();
}

}  // namespace
}  // namespace kiln::daemon

int main(int argc, char** argv) {
  auto settings = kiln::daemon::ParseSettings(argc, argv);
  if (const int* exit_code = std::get_if<int>(&settings)) return *exit_code;
  const absl::Status status =
      kiln::daemon::Run(std::get<kiln::daemon::Settings>(std::move(settings)));
  if (!status.ok()) spdlog::error("{}", std::string(status.message()));
  return status.ok() ? 0 : 1;
}
