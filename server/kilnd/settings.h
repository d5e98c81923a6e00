// All of kilnd's settings, from its flags, the environment and a config file.
#pragma once

#include <chrono>
#include <string>
#include <variant>

#include "server/schedule/options.h"
#include "server/service/options.h"

namespace kiln::daemon {

struct Settings {
  service::Options service;
  schedule::EngineOptions engine;
  std::string metrics_address;
  std::string preload_file;
  std::string log_format = "text";
  std::string log_level = "info";
  std::chrono::seconds drain{30};
};

// Or else an exit code, after printing help or an error.
std::variant<Settings, int> ParseSettings(int argc, char** argv);

}  // namespace kiln::daemon
