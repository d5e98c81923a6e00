#include "server/service/tcp.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <set>

#include "kernels/core/status.h"
#include "proto/local/socket.h"

namespace kiln::service {
namespace {

absl::StatusOr<std::set<std::string>> Resolve(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port > 65535) {
    return Invalid("--listen", "{} is neither unix:PATH nor HOST:PORT", address);
  }
  const std::string host(absl::StripSuffix(absl::StripPrefix(address.substr(0, colon), "["), "]"));
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    return Invalid("--listen", "{}: {}", host, gai_strerror(error));
  }
  std::set<std::string> numeric;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    // A name may stand for an address that this host lacks, as localhost does without IPv6.
    const local::Descriptor probe(socket(entry->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const bool usable = bind(probe.get(), entry->ai_addr, entry->ai_addrlen) == 0;
    if (!usable && (entry->ai_next != nullptr || !numeric.empty())) continue;
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    numeric.insert(entry->ai_family == AF_INET6 ? fmt::format("[{}]:{}", text.data(), port)
                                                : fmt::format("{}:{}", text.data(), port));
  }
  freeaddrinfo(found);
  return numeric;
}

bool IsLoopback(const std::string& numeric) {
  return numeric.starts_with("127.") || numeric.starts_with("[::1]");
}

// gRPC would start with files that it cannot use, and then fail every handshake.
absl::Status CheckTlsFiles(const Options& options) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls(SSL_CTX_new(TLS_server_method()),
                                                         SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls.get(), options.tls_cert.c_str()) != 1) {
    return Invalid("--tls-cert", "cannot read a PEM certificate from \"{}\"", options.tls_cert);
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), options.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return Invalid("--tls-key", "cannot read the certificate's unencrypted PEM key from \"{}\"",
                   options.tls_key);
  }
  if (!options.tls_client_ca.empty() &&
      SSL_CTX_load_verify_locations(tls.get(), options.tls_client_ca.c_str(), nullptr) != 1) {
    return Invalid("--tls-client-ca", "cannot read PEM certificates from \"{}\"",
                   options.tls_client_ca);
  }
  return absl::OkStatus();
}

}  // namespace

std::shared_ptr<grpc::ServerCredentials> MakeCredentials(const Options& options) {
  if (options.tls_cert.empty()) return grpc::InsecureServerCredentials();
  constexpr int kReloadSeconds = 1;
  grpc::experimental::TlsServerCredentialsOptions tls(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          options.tls_key, options.tls_cert, options.tls_client_ca, kReloadSeconds));
  tls.watch_identity_key_cert_pairs();
  if (!options.tls_client_ca.empty()) {
    tls.watch_root_certs();
    tls.set_cert_request_type(options.auth.token_file.empty()
                                  ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                  : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(tls);
}

absl::StatusOr<TcpPolicy> MakeTcpPolicy(const Options& options) {
  const bool tls =
      !options.tls_cert.empty() || !options.tls_key.empty() || !options.tls_client_ca.empty();
  const bool has_credentials = !options.tls_client_ca.empty() || !options.auth.token_file.empty();
  if (tls) KILN_RETURN_IF_ERROR(CheckTlsFiles(options));

  TcpPolicy policy;
  bool all_loopback = true;
  for (const std::string& address : options.listen) {
    if (local::SocketPathOf(address)) continue;
    KILN_ASSIGN_OR_RETURN(const auto resolved, Resolve(address));
    for (const std::string& numeric : resolved) {
      all_loopback &= IsLoopback(numeric);
      policy.addresses.push_back(numeric);
    }
    if (!all_loopback && !(tls && has_credentials) && !options.insecure) {
      return Invalid("--listen",
                     "{} is beyond loopback, which needs TLS (--tls-cert, --tls-key) and either "
                     "--tls-client-ca or --token-file, or else --insecure",
                     address);
    }
  }
  policy.may_be_anonymous = !has_credentials || (!tls && all_loopback);
  return policy;
}

}  // namespace kiln::service
