// The transports' settings.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "server/auth/authenticator.h"

namespace kiln::service {

struct Options {
  // Each is "unix:PATH" or "HOST:PORT".
  std::vector<std::string> listen;
  // The group that may use the Unix sockets. Empty: the daemon's.
  std::string socket_group;
  // PEM files. With them every TCP address needs TLS.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  auth::Options auth;
  // Allows TCP beyond loopback without TLS and credentials.
  bool insecure = false;

  // These three are for each tenant. All tenants together may hold twice as many streams and bytes.
  double requests_per_second = 0;
  int streams = 2048;
  int64_t inline_bytes = 0;

  // Threads that serve rings. 0: one for every eight cores.
  int pollers = 0;
  // How long a connection may be silent before it is asked whether it is still there.
  std::chrono::seconds keepalive{30};
};

}  // namespace kiln::service
