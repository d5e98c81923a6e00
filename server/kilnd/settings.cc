#include "server/kilnd/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <toml++/toml.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "proto/local/socket.h"
#include "server/auth/text_lines.h"

namespace kiln::daemon {
namespace {

// CLI11's own reader knows only part of TOML.
class ConfigFormat : public CLI::ConfigTOML {
 public:
  explicit ConfigFormat(const CLI::App& app) : app_(app) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override try {
    const auto lines = auth::ReadLines(input);
    if (!lines.ok()) throw CLI::ConfigError("--config: " + std::string(lines.status().message()));
    std::vector<CLI::ConfigItem> items;
    for (const auto& [key, value] : toml::parse(absl::StrJoin(*lines, "\n"))) {
      CLI::ConfigItem item{.name = std::string(key.str())};
      if (app_.get_option_no_throw("--" + item.name) == nullptr) {
        throw Fault(value.source(), "there is no setting " + item.name);
      }
      if (const toml::array* list = value.as_array()) {
        for (const toml::node& element : *list) item.inputs.push_back(TextOf(element));
      } else {
        item.inputs = {TextOf(value)};
      }
      if (!item.inputs.empty()) items.push_back(std::move(item));
    }
    return items;
  } catch (const toml::parse_error& error) {
    throw Fault(error.source(), std::string(error.description()));
  }

 private:
  static CLI::ConfigError Fault(const toml::source_region& place, const std::string& reason) {
    return CLI::ConfigError("--config, as TOML, line " + std::to_string(place.begin.line) + ": " +
                            reason);
  }

  static std::string TextOf(const toml::node& value) {
    if (!value.is_value()) throw Fault(value.source(), "expected a value or a list of values");
    if (value.is_string()) return **value.as_string();
    if (value.is_integer()) return std::to_string(**value.as_integer());
    std::ostringstream text;
    value.visit([&](const auto& typed) { text << typed; });
    return text.str();
  }

  const CLI::App& app_;
};

// Adds options that KILND_NAME can set too.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}
  void Group(const std::string& name) { app_.option_defaults()->group(name); }

  template <typename T>
  CLI::Option* Add(const std::string& name, T& value, const std::string& help) {
    return Finish(app_.add_option("--" + name, value, help), name);
  }
  template <typename T>
  CLI::Option* List(const std::string& name, T& values, const std::string& help) {
    return Add(name, values, help)->delimiter(',');
  }
  CLI::Option* Switch(const std::string& name, bool& value, const std::string& help) {
    return Finish(app_.add_flag("--" + name, value, help), name);
  }
  void Count(const std::string& name, int& value, const std::string& help) {
    Add(name, value, help)->capture_default_str()->check(CLI::Range(1, 1 << 30).description(""));
  }
  template <typename T>
  CLI::Option* Bytes(const std::string& name, T& value, const std::string& help) {
    return Add(name, value, help)
        ->type_name("SIZE")
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
        ->check(CLI::Range(int64_t{0}, int64_t{1} << 60).description(""));
  }
  void Seconds(const std::string& name, std::chrono::seconds& value, int least,
               const std::string& help) {
    const auto set = [&value](int seconds) { value = std::chrono::seconds(seconds); };
    Finish(app_.add_option_function<int>("--" + name, set, help), name)
        ->default_str(std::to_string(value.count()))
        ->check(CLI::Range(least, 1'000'000).description(""));
  }
  // One or more of an enum's values, by their names.
  template <typename Enum, typename Use>
  void Choice(const std::string& name, std::initializer_list<Enum> values, Use use,
              const std::string& help) {
    std::map<std::string, Enum> named;
    for (const Enum value : values) named.emplace(NameOf(value), value);
    const auto set = [named, use](const std::vector<std::string>& names) {
      for (const std::string& chosen : names) use(named.at(chosen));
    };
    Finish(app_.add_option_function<std::vector<std::string>>("--" + name, set, help), name)
        ->delimiter(',')
        ->check(CLI::IsMember(named));
  }

 private:
  static CLI::Option* Finish(CLI::Option* option, const std::string& name) {
    return option->envname("KILND_" +
                           absl::StrReplaceAll(absl::AsciiStrToUpper(name), {{"-", "_"}}));
  }
  CLI::App& app_;
};

// The host's, or the container's limit if that is less.
int64_t MemoryBytes() {
  const int64_t host = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  int64_t limit = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(limit, host) : host;
}

// As CLI11 takes them. It would give the next flag to "--name=" as its value.
std::vector<std::string> ReversedArguments(int argc, char** argv) {
  std::vector<std::string> arguments;
  for (int i = argc - 1; i > 0; --i) {
    std::string argument = argv[i];
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      arguments.emplace_back();
      argument.pop_back();
    }
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

std::map<std::string, double> ParseWeights(const std::vector<std::string>& entries) {
  std::map<std::string, double> weights;
  for (const std::string& entry : entries) {
    const size_t equals = entry.rfind('=');
    double weight = 0;
    if (equals == std::string::npos || !absl::SimpleAtod(entry.substr(equals + 1), &weight) ||
        !std::isfinite(weight) || weight <= 0) {
      throw CLI::ValidationError("--weight",
                                 entry + " is not TENANT=NUMBER with a positive number");
    }
    weights[entry.substr(0, equals)] = weight;
  }
  return weights;
}

void AddListening(Flags& flags, service::Options& service) {
  flags.Group("Listening");
  service.listen = {"unix:" + local::UserSocketPath().value_or("/run/kiln/kiln.sock")};
  flags.List("listen", service.listen, "unix:PATH or HOST:PORT; repeatable")
      ->default_str(service.listen[0]);
  flags.Add("socket-group", service.socket_group, "The group that may use the Unix sockets");
  flags.Seconds("keepalive-seconds", service.keepalive, 1, "Silence before a client is pinged");
  flags.Add("pollers", service.pollers, "Threads that serve rings; by default one for 8 cores")
      ->check(CLI::Range(0, 64).description(""));

  flags.Group("Security");
  flags.Add("tls-cert", service.tls_cert, "The daemon's PEM certificate chain; TCP then needs TLS");
  flags.Add("tls-key", service.tls_key, "Its PEM key");
  flags.Add("tls-client-ca", service.tls_client_ca, "The authorities of client certificates");
  flags.Add("token-file", service.auth.token_file, "Lines of \"NAME TOKEN\"");
  flags.List("admin", service.auth.admins, "token:NAME, cert:NAME or uid:NUMBER; repeatable");
  flags.Switch("insecure", service.insecure,
               "Allow TCP beyond loopback without TLS and credentials");
}

void AddDevices(Flags& flags, runtime::Options& runtime) {
  flags.Group("Devices and cache");
  flags.List("device", runtime.devices, "gpu, cpu, all, an index or part of a name; repeatable");
  runtime.cache_dir = local::UserFolder("XDG_CACHE_HOME").value_or("");
  flags.Add("cache-dir", runtime.cache_dir, "Where kernels and tuning are kept; \"\" for nowhere")
      ->default_str(runtime.cache_dir);
  flags.Bytes("disk-cache-bytes", runtime.disk_cache_bytes, "The most to keep on disk")
      ->capture_default_str();
  flags.Bytes("memory-cache-bytes", runtime.memory_cache_bytes, "The most to keep in memory")
      ->capture_default_str();
  flags.Bytes("device-bytes", runtime.device_bytes, "Use no more of each device's memory");
  flags.Bytes("local-bytes", runtime.local_bytes, "Use no more local memory in a work-group");
  flags.Choice(
      "family", {Family::kCpu, Family::kGpu, Family::kHopper},
      [&](Family family) { runtime.family = family; }, "Plan as for this kind of device");
  flags.Choice(
      "disable-capability",
      {Capability::kLargeLocal, Capability::kPtx, Capability::kMma, Capability::kBulkCopy,
       Capability::kWgmma, Capability::kTensorMap},
      [&](Capability capability) { runtime.disabled_capabilities.insert(capability); },
      "Do without this feature; repeatable");
}

void AddLimits(Flags& flags, schedule::Quotas& quotas, service::Options& service) {
  flags.Group("Limits for each tenant");
  flags.Bytes("max-device-bytes", quotas.device_bytes, "Device memory; by default 90% of a device");
  quotas.pinned_bytes = service.inline_bytes = MemoryBytes() / 4;
  flags.Bytes("max-pinned-bytes", quotas.pinned_bytes, "Shared memory")->capture_default_str();
  flags.Bytes("max-inline-bytes", service.inline_bytes, "Data of jobs in flight")
      ->capture_default_str();
  flags.Count("max-plans", quotas.plans, "Retained plans");
  flags.Count("max-bakes", quotas.concurrent_bakes, "Plans being compiled; others wait");
  flags.Count("max-sessions", quotas.sessions, "Sessions");
  flags.Count("max-streams", service.streams, "Streams and calls");
  flags.Count("max-queued", quotas.queued_operations, "Jobs and transfers in flight");
  flags.Add("rate-limit", service.requests_per_second, "Requests a second; by default any number")
      ->check(CLI::Range(0.0, 1e12).description(""));
}

}  // namespace

std::variant<Settings, int> ParseSettings(int argc, char** argv) {
  Settings settings;
  CLI::App app("Kiln's daemon: FFT and BLAS on this machine's GPUs.", "kilnd");
  app.set_version_flag("--version", KILN_VERSION);
  const char* config = std::getenv("KILND_CONFIG");
  app.set_config("--config", config != nullptr ? config : "",
                 "A TOML file whose keys are named as the flags are (Env:KILND_CONFIG)",
                 /*config_required=*/config != nullptr && *config != '\0');
  app.config_formatter(std::make_shared<ConfigFormat>(app));
  app.allow_config_extras(false);

  Flags flags(app);
  AddListening(flags, settings.service);
  AddDevices(flags, settings.engine.runtime);
  AddLimits(flags, settings.engine.quotas, settings.service);
  std::vector<std::string> weights;
  flags.List("weight", weights,
             "TENANT=NUMBER: its share of device time, by default 1; repeatable");

  flags.Group("Operation");
  flags.Add("metrics", settings.metrics_address, "Serve Prometheus metrics on this HOST:PORT");
  flags.Add("preload", settings.preload_file, "A file of plans to bake before reporting ready");
  flags.Add("log-format", settings.log_format, "")
      ->capture_default_str()
      ->check(CLI::IsMember({"text", "json"}));
  flags.Add("log-level", settings.log_level, "")
      ->capture_default_str()
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  flags.Seconds("drain-seconds", settings.drain, 0, "How long SIGTERM waits for accepted work");
  flags.Seconds("hang-seconds", settings.engine.hang_timeout, 1,
                "A device that finishes nothing for this long counts as lost");
  try {
    app.parse(ReversedArguments(argc, argv));
    settings.engine.weights = ParseWeights(weights);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return settings;
}

}  // namespace kiln::daemon
