#include "server/kilnd/logging.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

namespace kiln::daemon {
namespace {

// The message with JSON's escapes, so that no text from outside can forge a line.
class EscapedMessage : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& event, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    const nlohmann::json message = std::string(event.payload.begin(), event.payload.end());
    const std::string quoted =
        message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    line.append(quoted.data() + 1, quoted.data() + quoted.size() - 1);
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<EscapedMessage>();
  }
};

}  // namespace

void SetUpLogging(const std::string& format, const std::string& level) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<EscapedMessage>('*').set_pattern(
      format == "json" ? R"({"time":"%Y-%m-%dT%T.%fZ","level":"%l","message":"%*"})"
                       : "%Y-%m-%dT%T.%eZ %l %*");
  spdlog::set_default_logger(spdlog::stderr_logger_mt("kilnd"));
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(spdlog::level::from_str(level));
  gpr_set_log_function([](gpr_log_func_args* event) { spdlog::warn("gRPC: {}", event->message); });
  // Any client can provoke these, with a string that is not UTF-8.
  google::protobuf::SetLogHandler([](auto level, const char*, int, const std::string& message) {
    const bool fatal = level == google::protobuf::LOGLEVEL_FATAL;
    spdlog::log(fatal ? spdlog::level::err : spdlog::level::debug, "protobuf: {}", message);
  });
}

}  // namespace kiln::daemon
