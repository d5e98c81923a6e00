#include "client/cpp/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "proto/local/socket.h"

namespace kiln::client {
namespace {

using namespace std::chrono_literals;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : std::string(absl::StripAsciiWhitespace(value));
}

void Fill(std::string& field, const char* variable) {
  if (field.empty()) field = Variable(variable);
}

void Fill(std::optional<bool>& field, const char* variable, bool usual) {
  if (field) return;
  const std::string text = Variable(variable);
  if (!text.empty() && !absl::SimpleAtob(text, &usual)) {
    throw Error(Code::kInvalidArgument, fmt::format("{}: {} is neither 0 nor 1", variable, text));
  }
  field = usual;
}

std::chrono::milliseconds ReconnectTimeout() {
  const std::string text = Variable("KILN_RECONNECT_SECONDS");
  double seconds = 10;
  if (!text.empty() && !(absl::SimpleAtod(text, &seconds) && seconds >= 0 && seconds < 1e9)) {
    throw Error(Code::kInvalidArgument,
                fmt::format("KILN_RECONNECT_SECONDS: {} is not a number of seconds", text));
  }
  return std::chrono::milliseconds(static_cast<int64_t>(seconds * 1000));
}

std::string CleanToken(const std::string& text) {
  std::string token(absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xef\xbb\xbf")));
  if (token.empty() || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    throw Error(Code::kInvalidArgument, "token: must be one word of printable ASCII");
  }
  return token;
}

}  // namespace

ClientOptions Complete(ClientOptions options) {
  Fill(options.address, "KILN_ADDRESS");
  if (options.address.empty()) {
    const auto own = local::UserSocketPath();
    options.address = own && access(own->c_str(), F_OK) == 0 ? *own : "/run/kiln/kiln.sock";
  }
  if (options.address.starts_with('/')) options.address.insert(0, "unix:");
  if (options.token.empty() && options.token_file.empty()) {
    Fill(options.token, "KILN_TOKEN");
    Fill(options.token_file, "KILN_TOKEN_FILE");
  }
  if (!options.token.empty()) options.token = CleanToken(options.token);
  Fill(options.tls_ca, "KILN_TLS_CA");
  Fill(options.tls_cert, "KILN_TLS_CERT");
  Fill(options.tls_key, "KILN_TLS_KEY");
  Fill(options.tls_server_name, "KILN_TLS_SERVER_NAME");
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    throw Error(Code::kInvalidArgument, "tls_cert and tls_key: give both or neither");
  }
  Fill(options.insecure, "KILN_INSECURE", false);
  Fill(options.shared_memory, "KILN_SHARED_MEMORY", true);
  if (!options.reconnect_timeout) options.reconnect_timeout = ReconnectTimeout();
  return options;
}

std::string ReadFile(const std::string& path, const char* option) {
  const std::ifstream file(path);
  if (!file) {
    throw Error(Code::kInvalidArgument,
                fmt::format("{}: cannot read {}: {}", option, path, std::strerror(errno)));
  }
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::string TokenSource::Get() {
  if (!may_change()) return options_.token;
  const std::lock_guard lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= stale_at_) {
    try {
      token_ = CleanToken(ReadFile(options_.token_file, "token_file"));
    } catch (const Error&) {
      // A file that is being rewritten must not fail a job.
      if (token_.empty()) throw;
    }
    stale_at_ = now + 50ms;
  }
  return token_;
}

}  // namespace kiln::client
