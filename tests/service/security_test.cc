// TLS, tokens, tenants and limits.
#include <arpa/inet.h>
#include <sys/socket.h>

#include <cstdlib>

#include "proto/local/socket.h"
#include "tests/service/common.h"

namespace kiln::test {
namespace {

constexpr char kAlice[] = "alice-0123456789abcdef";
constexpr char kBob[] = "bob-0123456789abcdef";
constexpr char kRenewed[] = "renewed-0123456789abcdef";

class Security : public testing::Test {
 protected:
  std::string Path(const std::string& name) const { return folder.path() / name; }

  // Writes NAME.pem and NAME.key. Without an issuer it is an authority.
  void Issue(const std::string& name, const std::string& subject,
             const std::string& issuer = "") const {
    std::string command = "cd '" + Path("") + "' && openssl req -x509 -newkey ec -pkeyopt " +
                          "ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=" + subject +
                          " -keyout " + name + ".key -out " + name + ".pem 2>openssl.log";
    if (!issuer.empty()) {
      command +=
          " -CA " + issuer + ".pem -CAkey " + issuer + ".key -addext subjectAltName=IP:127.0.0.1";
    }
    ASSERT_EQ(std::system(command.c_str()), 0);
  }

  DaemonOptions WithTls(std::vector<std::string> flags) const {
    Issue("ca", "authority");
    Issue("server", "kilnd", "ca");
    flags.insert(flags.end(),
                 {"--tls-cert=" + Path("server.pem"), "--tls-key=" + Path("server.key")});
    return {.flags = flags, .tcp = true};
  }

  std::string TokenFlag(const std::string& alice = kAlice) const {
    return "--token-file=" +
           folder.Write("tokens", "bob " + std::string(kBob) + "\nalice " + alice + "\n");
  }

  const TemporaryFolder folder;
};

TEST_F(Security, RefusesToListenOpenlyBeyondLoopback) {
  // The options are refused before anything is bound.
  EXPECT_THAT(RefusalOf({.flags = {"--listen=0.0.0.0:0"}}), HasSubstr("beyond loopback"));
  EXPECT_THAT(RefusalOf({.flags = {"--listen=0.0.0.0:0", TokenFlag()}}),
              HasSubstr("beyond loopback"));
  EXPECT_THAT(RefusalOf(WithTls({"--listen=0.0.0.0:0"})), HasSubstr("beyond loopback"));
  EXPECT_THAT(
      RefusalOf({.flags = {"--tls-cert=" + Path("server.pem"), "--tls-key=" + Path("ca.key")}}),
      HasSubstr("--tls-key"));
}

TEST_F(Security, DropsAConnectionThatNeverShakesHands) {
  const Daemon daemon(WithTls({TokenFlag(), "--keepalive-seconds=1"}));
  const std::string& address = daemon.tcp_address();
  const sockaddr_in peer{.sin_family = AF_INET,
                         .sin_port = htons(std::stoi(address.substr(address.rfind(':') + 1))),
                         .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const local::Descriptor silent(socket(AF_INET, SOCK_STREAM, 0));
  ASSERT_EQ(connect(silent.get(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer), 0);
  // Less than gRPC's own limit.
  const timeval patience{.tv_sec = 90};
  setsockopt(silent.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  char byte = 0;
  EXPECT_EQ(recv(silent.get(), &byte, 1, 0), 0);
}

TEST_F(Security, TlsWithTokens) {
  const Daemon daemon(WithTls({TokenFlag(), "--admin=token:alice", "--log-level=debug"}));
  const auto with = [&](const std::string& token) {
    return Client({.address = daemon.tcp_address(), .token = token, .tls_ca = Path("ca.pem")});
  };
  EXPECT_TRUE(Transforms(with(kBob)));
  EXPECT_EQ(with(kBob).Status().tenant, "token:bob");
  EXPECT_TRUE(Fails(Code::kUnauthenticated, "", [&] { with("").Devices(); }));
  EXPECT_TRUE(Fails(Code::kUnauthenticated, "", [&] { Transforms(with(kRenewed)); }));
  EXPECT_TRUE(
      Fails(Code::kUnavailable, "", [&] { Client({.address = daemon.tcp_address()}).Devices(); }));

  EXPECT_TRUE(Fails(Code::kPermissionDenied, "", [&] { with(kBob).ClearCache(); }));
  EXPECT_TRUE(Fails(Code::kPermissionDenied, "", [&] { with(kBob).Tune(kFft); }));
  const Buffer held = with(kAlice).Allocate(8);
  EXPECT_FALSE(with(kBob).Status().tenants.contains("token:alice"));
  EXPECT_TRUE(with(kAlice).Status().tenants.contains("token:bob"));
  EXPECT_THAT(daemon.Log(), testing::Not(HasSubstr("0123456789abcdef")));
}

TEST_F(Security, ClientCertificatesNameTenantsAndAllCertificatesRotate) {
  const Daemon daemon(WithTls({"--tls-client-ca=" + Path("ca.pem")}));
  const auto with = [&](const std::string& name) {
    return Client({.address = daemon.tcp_address(),
                   .tls_ca = Path("ca.pem"),
                   .tls_cert = Path(name + ".pem"),
                   .tls_key = Path(name + ".key"),
                   .reconnect_timeout = 60s});
  };
  Issue("client", "carol", "ca");
  Issue("stranger", "carol");
  const Client client = with("client");
  EXPECT_EQ(client.Status().tenant, "cert:carol");
  const Buffer buffer = client.Allocate(8);
  EXPECT_THROW(with("stranger").Devices(), Error);
  EXPECT_THROW(Client({.address = daemon.tcp_address(), .tls_ca = Path("ca.pem")}).Devices(),
               Error);

  Issue("ca", "successor");
  Issue("server", "kilnd", "ca");
  Issue("client", "dave", "ca");
  EXPECT_TRUE(Eventually([&] { return client.Status().tenant == "cert:dave"; }));
  EXPECT_EQ(buffer.Read<char>().size(), 8);
}

TEST_F(Security, ASessionOutlastsTheRotationOfItsTokenButNotItsRevocation) {
  const Daemon daemon({.flags = {TokenFlag()}, .tcp = true});
  std::vector<Buffer> rotating;
  std::vector<Buffer> fixed;
  for (const std::string& address : {daemon.address(), daemon.tcp_address()}) {
    rotating.push_back(
        Client({.address = address, .token_file = folder.Write("mine", kAlice)}).Allocate(8));
    fixed.push_back(Client({.address = address, .token = kAlice}).Allocate(8));
  }
  folder.Write("mine", kRenewed + std::string("\r\n"));
  TokenFlag(kRenewed);
  for (const Buffer& buffer : fixed) {
    EXPECT_TRUE(Eventually(
        [&] { return Fails(Code::kUnauthenticated, "", [&] { buffer.Read<char>(); }); }));
  }
  for (const Buffer& buffer : rotating) EXPECT_EQ(buffer.Read<char>().size(), 8);
}

TEST_F(Security, ATokenDoesNotLeaveLoopbackInTheClear) {
  // The address is malformed, so that nothing could be dialled.
  const Client client({.address = "ipv4:no-such-target", .token = kAlice});
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "in the clear", [&] { client.Devices(); }));
}

TEST_F(Security, LimitsAreForEachTenant) {
  const Daemon daemon(
      {.flags = {TokenFlag(), "--max-sessions=2", "--max-inline-bytes=1MiB"}, .tcp = true});
  const auto as = [&](const char* token) {
    return Client({.address = daemon.tcp_address(), .token = token});
  };
  const std::vector<Buffer> held = {as(kAlice).Allocate(8), as(kAlice).Allocate(8)};
  EXPECT_TRUE(Fails(Code::kResourceExhausted, "sessions", [&] { as(kAlice).Allocate(8); }));
  EXPECT_NO_THROW(as(kBob).Allocate(8));

  Signal large(1 << 20);
  const Client client = as(kBob);
  EXPECT_TRUE(Fails(Code::kResourceExhausted, "inline bytes", [&] {
    client.Run(kInPlace, {large}, {.batch = std::ssize(large) / kLength});
  }));
  EXPECT_TRUE(Transforms(client));

  // A request in a ring counts too, but only while it is read.
  const Client local({.address = daemon.address(), .token = kBob, .reconnect_timeout = 0s});
  const Buffer buffer = local.Allocate(8);
  const auto run_list = [&](int64_t items) {
    local.Run(Blas{.routine = Routine::kCopy, .n = 1},
              {{buffer, 0, std::vector<int64_t>(items, -1)}, buffer}, {.batch = items});
  };
  for (int i = 0; i < 10; ++i) EXPECT_TRUE(Fails(Code::kOutOfRange, "", [&] { run_list(40'000); }));
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "gone", [&] { run_list(400'000); }));
  EXPECT_TRUE(Transforms(client));
}

TEST_F(Security, TheRateIsLimited) {
  const Daemon daemon({.flags = {TokenFlag(), "--rate-limit=20"}});
  const Buffer buffer = Client({.address = daemon.address(), .token = kAlice}).Allocate(8);
  EXPECT_TRUE(Fails(Code::kResourceExhausted, "", [&] {
    for (int i = 0; i < 10'000; ++i) buffer.Read<char>();
  }));
  EXPECT_TRUE(Transforms(Client({.address = daemon.address(), .token = kBob})));
}

}  // namespace
}  // namespace kiln::test
