#include "server/runtime/compiler.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <future>
#include <memory>

#include "server/runtime/helper_channel.h"

namespace kiln::runtime {
namespace {

constexpr std::chrono::seconds kIdleLimit{10};
constexpr timeval kCompileLimit{.tv_sec = 600};
constexpr unsigned kMaxHelpers = 14;
// A helper's context takes about half a GiB, and all helpers should take under a tenth of a GPU.
constexpr int64_t kGpuBytesPerHelper = int64_t{6} << 30;

class Helper {
 public:
  Helper() = default;
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() { Stop(); }

  absl::StatusOr<std::string> Compile(int device_position, const Kernel& kernel) {
    if (process_ != 0 && waitpid(process_, nullptr, WNOHANG) != 0) {
      process_ = 0;
      Stop();
    }
    if (process_ == 0) KILN_RETURN_IF_ERROR(Start());
    const bool sent = SendString(socket_, std::to_string(device_position)) &&
                      SendString(socket_, kernel.options) && SendString(socket_, kernel.source);
    const auto complaint = sent ? ReceiveString(socket_) : std::nullopt;
    auto binary = complaint ? ReceiveString(socket_) : std::nullopt;
    if (!binary) {
      Stop();
      return absl::InternalError(
          fmt::format("plan: the compiler crashed or hung on kernel {}", kernel.name));
    }
    if (complaint->empty()) return *std::move(binary);
    return absl::InternalError(
        fmt::format("plan: kernel {} did not compile: {}", kernel.name, *complaint));
  }

 private:
  absl::Status Start() {
    std::error_code ignored;
    std::string program =
        std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("kilnd-compile");
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      return CannotStart(program, errno);
    }
    socket_ = ends[0];
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &kCompileLimit, sizeof kCompileLimit);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    std::array<char*, 2> arguments = {program.data(), nullptr};
    const int error =
        posix_spawn(&process_, program.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error == 0) return absl::OkStatus();
    process_ = 0;
    Stop();
    return CannotStart(program, error);
  }

  void Stop() {
    if (socket_ >= 0) close(std::exchange(socket_, -1));
    if (process_ == 0) return;
    kill(process_, SIGKILL);
    waitpid(std::exchange(process_, 0), nullptr, 0);
  }

  static absl::Status CannotStart(const std::string& program, int error) {
    return absl::InternalError(
        fmt::format("plan: cannot start {}: {}", program, std::strerror(error)));
  }

  pid_t process_ = 0;
  int socket_ = -1;
};

}  // namespace

Compiler::Compiler()
    : helpers_(static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 2U, kMaxHelpers)),
               kIdleLimit) {}

void Compiler::MakeRoomOn(const DeviceSpec& device) {
  if (device.family == Family::kCpu) return;
  helpers_.Narrow(static_cast<int>(std::max<int64_t>(device.global_bytes / kGpuBytesPerHelper, 1)));
}

absl::StatusOr<std::string> Compiler::Compile(int device_position, const Kernel& kernel) {
  const auto result = std::make_shared<std::promise<absl::StatusOr<std::string>>>();
  auto binary = result->get_future();
  helpers_.Post([&kernel, device_position, result] {
    thread_local Helper helper;
    result->set_value(helper.Compile(device_position, kernel));
  });
  return binary.get();
}

}  // namespace kiln::runtime
