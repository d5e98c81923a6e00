// An engine behind its sockets.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "server/schedule/engine.h"
#include "server/service/options.h"

namespace kiln::service {

// For one thread, apart from IsServing and engine.
class Server {
 public:
  // Call it before any other thread starts. It takes requests at once, but reports itself healthy
  // only after SetReady.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Options& options,
                                                       schedule::EngineOptions engine_options);
  // Ends all connections, and waits for the work that is on a device.
  ~Server();

  schedule::Engine& engine();
  // With the ports that were bound.
  const std::vector<std::string>& addresses() const;

  // Compiles a job's kernels, and keeps its plan for as long as the server lasts.
  absl::Status Preload(const Problem& problem, int64_t batch);
  // Likewise, for a kiln.v1.Job in JSON.
  absl::Status PreloadJson(const std::string& job);

  void SetReady();
  bool IsServing() const;
  // Refuses new work. Returns whether all earlier requests were answered in time.
  bool Drain(std::chrono::milliseconds time);

 private:
  struct State;
  Server();
  std::unique_ptr<State> state_;
};

}  // namespace kiln::service
