// Kiln's C++ client. Everything here is thread-safe, and throws kiln::Error.
//
//   kiln::Client client;
//   std::vector<std::complex<float>> in(1024), out(1024);
//   client.Run(kiln::Fft{.shape = {1024}}, {in, out});
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kiln/error.h"
#include "kiln/job.h"
#include "kiln/problem.h"
#include "kiln/reports.h"

namespace kiln {

namespace client {
class Handle;
struct PlanState;
}  // namespace client

// An empty field takes the value of the environment variable beside it.
struct ClientOptions {
  // KILN_ADDRESS: "unix:PATH", "HOST:PORT" or any gRPC target, such as "ipv4:A:PORT,B:PORT".
  // Failing that, the socket of this user's daemon if there is one, or else
  // unix:/run/kiln/kiln.sock.
  std::string address;
  // KILN_TOKEN.
  std::string token;
  // KILN_TOKEN_FILE: read again when it changes.
  std::string token_file;
  // KILN_TLS_CA: a PEM file of the authorities to trust, or "system". It turns TLS on.
  std::string tls_ca;
  // KILN_TLS_CERT and KILN_TLS_KEY: the client's PEM files, read again when they change.
  std::string tls_cert;
  std::string tls_key;
  // KILN_TLS_SERVER_NAME: the name in the daemon's certificate, if not the address's host.
  std::string tls_server_name;
  // KILN_INSECURE, 0 or 1: a token may travel beyond loopback without TLS. By default off.
  std::optional<bool> insecure;
  // KILN_SHARED_MEMORY, 0 or 1: without it a Unix socket carries gRPC alone. By default on.
  std::optional<bool> shared_memory;
  // KILN_RECONNECT_SECONDS: how long to wait for a daemon that went away. By default 10 s.
  std::optional<std::chrono::milliseconds> reconnect_timeout;
};

// A problem that the daemon keeps compiled until the last copy of this is gone. It survives a
// restart of the daemon.
class Plan {
 public:
  Plan() = default;
  explicit operator bool() const { return state_ != nullptr; }
  const std::string& id() const;

  void Run(const std::vector<ArrayRef>& operands, const JobOptions& options = {}) const;
  Future Submit(const std::vector<ArrayRef>& operands, const JobOptions& options = {}) const;

 private:
  friend struct client::Access;
  std::shared_ptr<client::PlanState> state_;
};

struct DescribeOptions {
  // Return once the kernels are compiled.
  bool bake = false;
  // Include the kernels' source.
  bool source = false;
};

// A connection to a daemon. Copies share it, and plans, buffers and futures keep it open. It
// reconnects by itself, and repeats a job that was lost if that is safe. A forked child gets a
// connection of its own to a local daemon, without the parent's buffers.
class Client {
 public:
  // Connects on first use, which fails at once if no daemon is there.
  explicit Client(ClientOptions options = {});

  const std::string& address() const;
  // Whether jobs travel through shared memory.
  bool IsLocal() const;

  std::vector<DeviceInfo> Devices() const;
  DaemonStatus Status() const;

  // These need no plan: the daemon caches what it compiles.
  void Run(const Problem& problem, const std::vector<ArrayRef>& operands,
           const JobOptions& options = {}) const;
  Future Submit(const Problem& problem, const std::vector<ArrayRef>& operands,
                const JobOptions& options = {}) const;
  // Waits for all that was submitted, and throws the first error of a future that was dropped.
  void Synchronize() const;

  // Validates the problem, and compiles it for jobs like `typical`. Others may use it too.
  Plan CreatePlan(const Problem& problem, const JobOptions& typical = {}) const;
  // Only the offsets of `operands` matter, and with none they are 0.
  Description Describe(const Problem& problem, const JobOptions& job = {},
                       const DescribeOptions& options = {},
                       const std::vector<ArrayRef>& operands = {}) const;

  // The buffer reads as zeros. Without a device: that of the other buffers, or else the emptiest.
  Buffer Allocate(int64_t bytes, std::optional<int> device = {}) const;
  // A new buffer with these contents.
  template <HostRange Range>
  Buffer Upload(Range&& contents, std::optional<int> device = {}) const {
    Buffer buffer = Allocate(std::span(contents).size_bytes(), device);
    buffer.Upload(contents);
    return buffer;
  }
  // With a remote daemon this is ordinary memory.
  template <typename T>
  SharedArray<T> AllocateShared(size_t count) const {
    return {AllocateSharedBytes(count, sizeof(T)), count};
  }

  // These need an admin. Tuning stops if `report` returns false.
  void Tune(const Problem& problem, const JobOptions& job = {},
            const std::function<bool(const TuningStep&)>& report = {}) const;
  void ClearCache(bool tuning = false) const;

 private:
  std::shared_ptr<void> AllocateSharedBytes(size_t count, size_t element_bytes) const;

  std::shared_ptr<client::Handle> handle_;
};

}  // namespace kiln
